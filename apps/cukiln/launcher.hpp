// `cukiln nvcc ARGS...`
#pragma once

#include "api/settings.hpp"

namespace cukiln {

int launch(const std::string& compiler, Words arguments);
// With `is_debug_build`, -g and -G are added.
int launch(const std::string& compiler, Words arguments, Settings settings, bool is_debug_build);
// The process that Store::trim starts.
int evict_in_background(const std::string& folder, const std::string& size_limit);

}  // namespace cukiln
