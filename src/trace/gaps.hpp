// The time between one span and the next in the same enclosing span.
#pragma once

#include <cukiln/trace/model.hpp>

#include "formats/json.hpp"

namespace cukiln {

struct Gaps {
  Json pairs;  // For each two regions that follow each other, the most time first.
  // The least median. Every gap holds the work of recording one span, so this bounds its cost.
  std::optional<std::int64_t> shortest;
};

Gaps find_gaps(const trace::Trace& trace);

}  // namespace cukiln
