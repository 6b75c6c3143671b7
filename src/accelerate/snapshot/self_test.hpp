// Snapshots rest on habits of NVIDIA's front ends that no document promises. So each front end, the
// first time a store sees it, compiles a small source both ways, and the outputs must be equal.
#pragma once

#include "accelerate/snapshot/snapshot.hpp"

namespace cukiln {

Result<> check_snapshots_work(Workspace& workspace, const Stage& stage, const Snapshot& snapshot);

}  // namespace cukiln
