// What a debug build changes in nvcc's command line and plan.
#pragma once

#include "plan/plan.hpp"
#include "toolchain/nvcc_arguments.hpp"

namespace cukiln {

// These take the user's own words, and `read`, which is what they come to. An option that came
// from a file or a variable stays as it is.

// With -g and -G.
Words with_debug_flags(Words words, const NvccArguments& read);
// -arch=sm_90a also compiles everything for plain compute_90, as PTX for later GPUs.
Words without_generic_pass(Words words, const NvccArguments& read);

// Whether the stage is a cicc that writes unoptimised PTX with debug information.
bool makes_debug_ptx(const Stage& stage);
// Keeps cicc's C text of the device code out of the store: it is huge, and no stage reads it.
void drop_device_code_text(Plan& plan);
// The toolkit's, and those given with -isystem.
Words system_folders_of(const Plan& plan, const NvccArguments& arguments);

}  // namespace cukiln
