// A C++ compiler's job, for the bindings that frameworks build beside their kernels.
#pragma once

#include "api/compile.hpp"

namespace cukiln {

// `request.nvcc` is the C++ compiler. An error is the reason to run the real one.
Result<CompileReport> stand_in_for_cxx(const CompileRequest& request, const Settings& settings,
                                       const Cancellation& cancellation);

}  // namespace cukiln
