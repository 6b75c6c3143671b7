// nvcc's own step for -MD and -MMD: a Make rule from the preprocessor's line markers.
#pragma once

#include <string>

#include "plan/plan.hpp"
#include "toolchain/nvcc_arguments.hpp"

namespace cukiln {

Result<std::string> make_dependency_file(const Words& preprocessed_texts,
                                         const NvccArguments& arguments);
Result<> write_dependency_file(const NvccArguments& arguments, const Stage& stage);

}  // namespace cukiln
