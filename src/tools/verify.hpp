// CUKILN_VERIFY: runs plain nvcc too, and compares the two.
#pragma once

#include "engine/serve.hpp"

namespace cukiln {

// Call it while the plan's outputs still exist. Gives lines for the user.
Words verify_against_nvcc(const Request& request, const Plan& plan, const Finished& ours,
                          const ScratchFolder& scratch, const Cancellation& cancellation);

}  // namespace cukiln
