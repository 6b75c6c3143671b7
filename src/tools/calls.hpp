// The calls of a compile's device code, from the store or from one run of the front end.
#pragma once

#include "debug/calls/call_index.hpp"
#include "engine/serve.hpp"

namespace cukiln {

// Writes none of the command's outputs. An error holds the compiler's diagnostics.
Result<CallIndex> find_calls(Request request, const Settings& settings, bool names_folded,
                             const Cancellation& cancellation);

}  // namespace cukiln
