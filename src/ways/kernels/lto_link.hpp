// Linking LTO IR to PTX with nvJitLink, which is found at run time.
#pragma once

#include <string>

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

// The hidden command by which cukiln runs link_to_ptx in a process of its own.
constexpr const char* link_command = "link-templates";

// The link generates code by its own flags, so each of cicc's must be known to need one, or none.
Result<Words> link_options(const Words& cicc_command);

// `arguments`: the library, the output, then options and IR files in any order.
Result<> link_to_ptx(const Words& arguments);

}  // namespace cukiln
