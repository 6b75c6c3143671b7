// `cukiln trace`, and `cukiln diff` for kernel traces.
#pragma once

#include "command_line.hpp"
#include "formats/json.hpp"

namespace cukiln {

void add_trace_commands(CommandLine& line);

// Nothing if `text`, the decoded content of `path`, is neither a kernel trace nor the summary of
// one.
Result<std::optional<Json>> trace_summary_in(std::string& text, const std::string& path);

}  // namespace cukiln
