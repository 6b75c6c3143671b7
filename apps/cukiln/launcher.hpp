// `cukiln nvcc ARGS...`, and the same for ptxas, tileiras and the C++ compiler.
#pragma once

#include "startup.hpp"

namespace cukiln {

// Makes allocation quicker for the rest of the process's life.
void prepare_heap();

bool names_a_compiler(const std::string& word);
// With `is_debug_build`, -g and -G are added.
int launch(const std::string& compiler, Words arguments, const Invocation& invocation,
           bool is_debug_build = false);

// The process that Store::trim starts.
int evict_in_background(const std::string& folder, const std::string& size_limit);

}  // namespace cukiln
