// Every command but the compile itself.
#pragma once

#include "api/settings.hpp"

namespace cukiln {

// Parses the command line, program name included, and gives the exit status.
int run_command(const Words& words);

int show_stats(const Settings& settings, bool as_json);
int explain_last_compile(const Settings& settings);
int run_doctor(const Environment& environment, const Settings& settings);
int clear_store(const Settings& settings);
int stop_snapshots(const Settings& settings);
int compile_batch(const Environment& environment, const std::string& database, unsigned jobs);
int run_routed(const Environment& environment, const Settings& settings, const Words& command);

}  // namespace cukiln
