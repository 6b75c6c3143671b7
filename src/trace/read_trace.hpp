// Kernel traces from cukiln's files, from copies of buffers, and from intra-kernel-profiler's JSON.
#pragma once

#include <cukiln/trace/model.hpp>

#include "base/result.hpp"

namespace cukiln {

bool is_binary_trace(std::string_view bytes);
Result<trace::Trace> read_binary_trace(std::string_view bytes);

// By the start of the text.
bool is_ikp_trace(std::string_view text);
// The trace does not say its unit. `summary` is the text of the file beside it that does, or "".
// A `scale` above 0 overrides that.
Result<trace::Trace> read_ikp_trace(std::string text, std::string_view summary, double scale);

}  // namespace cukiln
