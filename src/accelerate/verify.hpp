// CUKILN_VERIFY: runs plain nvcc too, and compares the device code of the two.
#pragma once

#include "accelerate/workspace.hpp"
#include "toolchain/nvcc_arguments.hpp"

namespace cukiln {

// Call it while the plan's outputs still exist. Gives lines for the user.
Words verify_against_nvcc(const Workspace& workspace, const std::string& nvcc,
                          const NvccArguments& arguments, const Plan& plan);

// Differences in symbols, resources and instruction counts by opcode, between two cubins or two
// PTX texts. The order of instructions does not count.
Result<Words> compare_device_code(std::string_view theirs, std::string_view ours);

}  // namespace cukiln
