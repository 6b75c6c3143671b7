// What a cubin's functions need.
#pragma once

#include <map>

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

using Counts = std::map<std::string, long>;

struct CubinOutline {
  std::map<std::string, Counts> resources;  // By function: "registers", "stack bytes", ...
  std::string ptx{};                        // The copy that comes with line information.
};

Result<CubinOutline> outline_cubin(std::string_view image);

// ptxas writes its options into a note. This gives the bytes that it would have written without one
// that changes nothing else.
Result<std::string> without_recorded_option(std::string_view cubin, std::string_view option);

}  // namespace cukiln
