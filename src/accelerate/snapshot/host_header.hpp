// The host compiler's share of a snapshot: a precompiled header of the code that cudafe++ generates
// for the prefix.
#pragma once

#include "accelerate/workspace.hpp"
#include "plan/runner.hpp"

namespace cukiln {

// Call it when cudafe++ has written its output. Builds the header if this is the second time that
// the store sees it, beside the device passes.
void prepare_host_header(Workspace& workspace, const Stage& host_front_end, StageControl& control);

// Writes the stage's output. An error with no message: the method does not apply, or not yet.
Result<Products> compile_with_host_header(Workspace& workspace, const Stage& stage);

}  // namespace cukiln
