// `cukiln trace`.
#pragma once

#include "command_line.hpp"

namespace cukiln {

void add_trace_commands(CommandLine& line);

}  // namespace cukiln
