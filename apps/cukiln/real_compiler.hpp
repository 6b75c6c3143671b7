// What each command that stands in for a compiler does with the real one.
#pragma once

#include "engine/serve.hpp"

namespace cukiln {

constexpr int not_found_status = 127;

// `command` starts with nvcc's name or path.
Result<Request> request_to_nvcc(const Words& command, const Environment& environment);
Result<Exit> run_real_compiler(const Request& request);
// Runs a script that stands for nvcc. The real nvcc that it starts becomes cukiln.
Result<Exit> run_wrapper(const Request& request);
// Messages go to this process's own output, and so do the real compiler's.
Events events_at_terminal(const Request& request);
// Gives the exit status.
int end_compile(const Report& report);

}  // namespace cukiln
