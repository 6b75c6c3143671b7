// The ways from the front end's bitcode to PTX. docs/kernels.md has the method.
#pragma once

#include "engine/way.hpp"

namespace cukiln {

// Each unit of kernels comes from a store, or is compiled in a task of its own.
extern const Way kernels_way;
// For a module that cannot be divided, or about which the back end has something to say.
extern const Way whole_module_way;
// Runs cicc as nvcc would have. Its messages start with the front end's, once more.
extern const Way whole_cicc_way;

}  // namespace cukiln
