// The host compiler's share of a snapshot: a precompiled header of the code that cudafe++ generates
// for the prefix.
#pragma once

#include "accelerate/workspace.hpp"

namespace cukiln {

// Writes the stage's output. An error with no message: the method does not apply, or not yet.
Result<Products> compile_with_host_header(Workspace& workspace, const Stage& stage);

}  // namespace cukiln
