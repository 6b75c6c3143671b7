// `cukiln key nvcc ARGS...`
#pragma once

#include "engine/serve.hpp"

namespace cukiln {

// Names what the command would make: its stages, their tools, and the preprocessed sources. Only
// the preprocessor runs.
Result<std::string> result_key(const Request& request, const Settings& settings,
                               const Cancellation& cancellation);

}  // namespace cukiln
