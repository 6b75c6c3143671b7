// cudafe++ and cicc: by compiled templates, by a snapshot, or as planned, whichever holds first.
#pragma once

#include "accelerate/workspace.hpp"
#include "plan/runner.hpp"

namespace cukiln {

Result<Products> run_front_end(Workspace& workspace, const Stage& stage, StageControl& control);

// As planned, except that the tool starts before its module id exists, and waits when it opens it.
Result<Products> run_behind_gate(const Workspace& workspace, const Stage& stage,
                                 const StageControl& control, Environment extra = {});

}  // namespace cukiln
