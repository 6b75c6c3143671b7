// No document promises that cicc's halves together are cicc. So the first time that a store meets a
// cicc with some flags, it compiles a small source both ways, and the PTX must be equal.
#pragma once

#include "engine/way.hpp"

namespace cukiln {

// For the stage of a whole cicc. Nothing if the test has yet to run.
std::optional<Result<>> find_halves_verdict(const Means& means, const Stage& stage);
Result<> test_halves(const StageJob& job);

}  // namespace cukiln
