// `cukiln nvcc ARGS...`
#pragma once

#include "api/compile.hpp"

namespace cukiln {

constexpr int not_found_status = 127;

int launch(const std::string& compiler, Words arguments);
Result<Exit> run_real_compiler(const CompileRequest& request);

}  // namespace cukiln
