// The machine code of each traced region, found in a cubin with no marks but the recorder's own.
#pragma once

#include <cukiln/trace/model.hpp>

#include "formats/json.hpp"

namespace cukiln {

// `listing` is of `cubin`. `regions` names those of the intra-kernel-profiler layer, and may be
// empty.
Json region_code(std::string_view cubin, std::string_view listing,
                 const std::vector<trace::Region>& regions);

}  // namespace cukiln
