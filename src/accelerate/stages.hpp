// The fastest right way to run each kind of stage.
#pragma once

#include "accelerate/workspace.hpp"
#include "plan/runner.hpp"
#include "toolchain/nvcc_arguments.hpp"

namespace cukiln {

Result<Messages> run_accelerated(Workspace& workspace, const NvccArguments& arguments,
                                 const Stage& stage, StageControl& control);

}  // namespace cukiln
