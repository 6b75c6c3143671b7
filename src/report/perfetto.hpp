// A timeline as a Perfetto trace, for ui.perfetto.dev and the trace processor.
#pragma once

#include "timeline/timeline.hpp"

namespace cukiln {

std::string to_perfetto(const Timeline& timeline);

}  // namespace cukiln
