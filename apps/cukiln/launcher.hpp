// `cukiln nvcc ARGS...`
#pragma once

#include "base/text.hpp"

namespace cukiln {

int launch(const std::string& compiler, Words arguments);

}  // namespace cukiln
