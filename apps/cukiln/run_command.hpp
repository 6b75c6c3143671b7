// `cukiln run`
#pragma once

#include "startup.hpp"

namespace cukiln {

int run_routed(const Invocation& invocation, const Words& command);
// For Python's install(): the variables that `run` would change.
int print_routing(const std::string& interpreter, const Invocation& invocation);

}  // namespace cukiln
