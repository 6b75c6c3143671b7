// Asking nvcc for a command's plan.
#pragma once

#include "engine/serve.hpp"

namespace cukiln {

// Declines a command that is left to nvcc.
Result<NvccArguments> read_plannable(const Request& request);

// The plan writes nothing in the user's folders, unless it is to keep its files there. The
// workspace's tools get its variables. An error has nvcc's own words, if it had any.
Result<Plan> ask_for_plan(const Request& request, NvccArguments arguments, Workspace& workspace,
                          bool is_debug_build = false);

Result<std::vector<ProducedFile>> read_deliveries(const Plan& plan);

}  // namespace cukiln
