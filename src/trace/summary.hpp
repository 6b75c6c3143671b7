// What a kernel trace shows. Every report is made from this document; docs/trace.md lists its
// fields.
#pragma once

#include <cukiln/trace/model.hpp>

#include "formats/json.hpp"

namespace cukiln {

constexpr std::string_view trace_summary_type = "cukiln-trace-summary";

Json summarise_trace(const trace::Trace& trace);

}  // namespace cukiln
