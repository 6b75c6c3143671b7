// Leads a program that is not changed to cukiln's stand-ins, as `cukiln run` does.
#pragma once

#include "settings/settings.hpp"

namespace cukiln {

// What python/cukiln/_hooks calls. It prints route_through_cukiln's changes.
constexpr const char* routing_command = "--routing";

// The environment under which `command` finds stand-ins where it would have found the compilers.
Result<Environment> route_through_cukiln(const Words& command, const Environment& environment,
                                         const Settings& settings);

}  // namespace cukiln
