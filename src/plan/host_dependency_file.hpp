// -Xcompiler -MD has each of nvcc's host compilers write a dependency file. Those of the
// preprocessors are temporary or overwritten, so only the host compile's counts.
#pragma once

#include "plan/plan.hpp"

namespace cukiln {

// Makes that file an output of its stage. Call it before confine_to.
Result<> plan_host_dependency_file(Plan& plan);

}  // namespace cukiln
