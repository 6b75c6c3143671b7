// Programs that take a compiler's place and start cukiln. Frameworks want one path, and several
// take their libraries and headers from the root above it, so nvcc's comes with a whole toolkit.
#pragma once

#include "api/settings.hpp"

namespace cukiln {

// What python/cukiln/_hooks calls: they print make_stand_in's path and route_through_cukiln's
// changes.
constexpr const char* stand_in_command = "--stand-in";
constexpr const char* routing_command = "--routing";

// For nvcc, ptxas, tileiras or a C++ compiler. A stand-in is its own stand-in.
Result<std::string> make_stand_in(const std::string& tool, const Environment& environment,
                                  const Settings& settings);

// The environment under which `command` finds stand-ins where it would have found the compilers.
Result<Environment> route_through_cukiln(const Words& command, const Environment& environment,
                                         const Settings& settings);

}  // namespace cukiln
