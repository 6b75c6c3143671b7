// gcc's preprocessor, kept resident where a source's leading #include lines end. All its state is
// its own, so whatever the headers did to it holds for the tail.
#pragma once

#include "engine/way.hpp"

namespace cukiln {

extern const Way preprocessor_snapshot_way;

}  // namespace cukiln
