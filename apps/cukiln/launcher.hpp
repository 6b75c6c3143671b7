// `cukiln nvcc ARGS...`
#pragma once

#include "api/compile.hpp"
#include "base/stopwatch.hpp"

namespace cukiln {

constexpr int not_found_status = 127;

int launch(const std::string& compiler, Words arguments);
// With `is_debug_build`, -g and -G are added.
int launch(const std::string& compiler, Words arguments, Settings settings, bool is_debug_build);
// Prints the report, runs the real compiler if it says to, and logs the compile.
int finish_compile(const CompileRequest& request, const Settings& settings,
                   const CompileReport& report, const Stopwatch& stopwatch);
Result<Exit> run_real_compiler(const CompileRequest& request);
// The process that Store::trim starts.
int evict_in_background(const std::string& folder, const std::string& size_limit);

}  // namespace cukiln
