#pragma once

#include "engine/way.hpp"

namespace cukiln {

// ptxas on as many processors as are free, with the bytes that it gives on one.
extern const Way parallel_assembly_way;

}  // namespace cukiln
