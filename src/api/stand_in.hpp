// A toolkit folder whose bin/nvcc is cukiln. TileLang has no launcher setting: it runs
// ROOT/bin/nvcc, and takes its libraries and headers from the same root.
#pragma once

#include "api/settings.hpp"

namespace cukiln {

// The environment under which `command` finds the stand-in where it would have found nvcc.
Result<Environment> route_through_cukiln(const Words& command, const Environment& environment,
                                         const Settings& settings);

}  // namespace cukiln
