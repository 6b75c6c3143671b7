// gcc does not save the state of pragmas in a precompiled header.
#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace cukiln {

// The pragmas for diagnostics in a preprocessed text, to be repeated after its precompiled header.
// Fails if any other has an effect left at the text's end.
Result<std::string> pragmas_to_repeat(std::string_view preprocessed);

}  // namespace cukiln
