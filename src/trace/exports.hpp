// A kernel trace's spans in other forms.
#pragma once

#include <cukiln/trace/model.hpp>

#include "timeline/timeline.hpp"

namespace cukiln {

// A group for each SM and a track for each warp. Spans that cross others get more tracks.
Timeline to_timeline(const trace::Trace& trace);

// NumPy's .npy format: region, launch, sm, warp, block, start_ns, duration_ns, and value or -1.
std::string to_npy(const trace::Trace& trace);

}  // namespace cukiln
