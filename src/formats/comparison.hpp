// How two compilers' results differ in what they mean: in every symbol, byte of data and
// instruction with its operands, but not in the names of temporary files.
#pragma once

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

// `cukiln --compare THEIRS OURS` prints compare_outputs's lines.
constexpr const char* compare_command = "--compare";

// A line for each difference between two objects, cubins, fat binaries or texts.
Words compare_outputs(std::string_view theirs, std::string_view ours);
Words compare_messages(const Messages& theirs, const Messages& ours);

}  // namespace cukiln
