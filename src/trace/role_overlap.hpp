// How far the roles of a warp-specialised kernel work at the same time.
#pragma once

#include <cukiln/trace/model.hpp>

#include "formats/json.hpp"

namespace cukiln {

// For each two regions of different roles, the time in which a block was in both, the most first.
// Spans that enclose others are left out.
Json role_overlaps(const trace::Trace& trace);

}  // namespace cukiln
