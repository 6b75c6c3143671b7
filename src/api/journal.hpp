// What is kept of each compile: the store's counters, the text for `cukiln explain`, and
// CUKILN_LOG.
#pragma once

#include "api/compile.hpp"

namespace cukiln {

void record_compile(const CompileRequest& request, const Settings& settings,
                    const CompileReport& report, double seconds, int exit_status);

}  // namespace cukiln
