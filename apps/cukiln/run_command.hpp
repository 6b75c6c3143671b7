// What the stand-ins of `cukiln run` and the Python hooks call.
#pragma once

#include "base/text.hpp"

namespace cukiln {

// Whether it is named like ptxas or a C++ compiler.
bool names_a_single_stage(const std::string& tool);
int launch_single_stage(const std::string& tool, const Words& arguments);

int print_stand_in(const std::string& tool);
// Each variable that `cukiln run` changes, as NAME=value and a NUL.
int print_routing(const std::string& interpreter);

}  // namespace cukiln
