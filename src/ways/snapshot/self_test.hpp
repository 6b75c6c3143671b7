// Snapshots rest on habits of NVIDIA's front ends that no document promises. So each front end, the
// first time a store sees it, compiles a small source both ways, and the results must be equal.
#pragma once

#include "ways/snapshot/snapshot.hpp"

namespace cukiln {

// Declines if the test fails. One that is due runs beside the compile.
Result<Products> run_tested(const StageJob& job, const Snapshot& snapshot,
                            const std::function<Result<Products>()>& run);

}  // namespace cukiln
