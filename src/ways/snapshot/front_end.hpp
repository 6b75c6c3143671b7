// cudafe++ and cicc, from a snapshot that has read the source's headers.
#pragma once

#include "engine/way.hpp"

namespace cukiln {

extern const Way front_end_snapshot_way;

}  // namespace cukiln
