// Decides, before a compile's outputs are shared, which of its roots they can be moved away from.
#pragma once

#include <set>

#include "base/result.hpp"
#include "remote/carried.hpp"

namespace cukiln {

// Tries the move, and pins each root of which a trace is left. Also cuts the preprocessed text
// down to what is stored. Fails if the outputs must not be shared at all.
Result<> survey_outputs(Carried& carried, bool knows_current_folder, Pins& pins);

// As the preprocessors named them.
std::set<std::string_view> system_headers(const Carried& surveyed);

}  // namespace cukiln
