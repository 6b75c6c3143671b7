// ptxas's job for programs that call it directly, such as Triton.
#pragma once

#include "api/compile.hpp"

namespace cukiln {

// `request.nvcc` is ptxas. An error is the reason to run the real one. Equal PTX is a hit, whatever
// its file is called.
Result<CompileReport> stand_in_for_ptxas(const CompileRequest& request, const Settings& settings,
                                         const Cancellation& cancellation);

}  // namespace cukiln
