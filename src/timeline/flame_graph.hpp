#pragma once

#include "timeline/timeline.hpp"

namespace cukiln {

// All tracks' work as one laid-out track, where spans with equal paths are one, and the widest
// comes first. Its texts are the timeline's.
Track flame_graph(const Timeline& timeline);

}  // namespace cukiln
