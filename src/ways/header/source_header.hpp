// A precompiled header of the leading #include lines of a plain C++ file.
#pragma once

#include "engine/way.hpp"

namespace cukiln {

extern const Way source_header_way;

}  // namespace cukiln
