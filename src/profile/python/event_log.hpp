// What the Python package records in one process: a line of JSON for each event, as it happens.
#pragma once

#include "base/result.hpp"
#include "profile/profile.hpp"

namespace cukiln {

// `samples` is the file that goes with it. Spans that never ended do so at `end`. The profile
// begins at 0 on the monotonic clock, and has no totals.
Profile read_event_log(std::string_view events, std::string_view samples, Nanoseconds end);

}  // namespace cukiln
