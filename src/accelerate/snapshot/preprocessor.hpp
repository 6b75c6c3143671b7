// The preprocessor's share of a snapshot. For a known prefix, the store has its preprocessed text
// and its macro table, and the real preprocessor runs on the tail alone.
#pragma once

#include "accelerate/workspace.hpp"
#include "plan/runner.hpp"

namespace cukiln {

Result<Products> run_preprocessor(Workspace& workspace, const Stage& stage, StageControl& control);

}  // namespace cukiln
