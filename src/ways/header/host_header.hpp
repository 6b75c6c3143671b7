// The host compiler's share of a snapshot: a precompiled header of the code that cudafe++ generates
// for the prefix.
#pragma once

#include "engine/way.hpp"

namespace cukiln {

extern const Way host_header_way;

}  // namespace cukiln
