// What each command that stands in for a compiler does with the real one.
#pragma once

#include "api/compile.hpp"
#include "base/stopwatch.hpp"

namespace cukiln {

constexpr int not_found_status = 127;

// `command` starts with nvcc's name or path.
Result<CompileRequest> request_to_nvcc(const Words& command);
Result<Exit> run_real_compiler(const CompileRequest& request);
// Prints the report, runs the real compiler if it says to, and ends the compile.
int finish_compile(const CompileRequest& request, const Settings& settings,
                   const CompileReport& report, const Stopwatch& stopwatch);
// Logs it, and gives its status.
int end_compile(const CompileRequest& request, const Settings& settings,
                const CompileReport& report, const Stopwatch& stopwatch, const Result<Exit>& exit);

}  // namespace cukiln
