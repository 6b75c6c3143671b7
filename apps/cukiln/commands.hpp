// Every command but the compile itself.
#pragma once

#include "api/settings.hpp"
#include "command_line.hpp"

namespace cukiln {

// Parses the command line, program name included, and gives the exit status.
int run_command(const Words& words);

// Options may change it before a command runs.
struct Invocation {
  Environment environment;
  Settings settings;
};

// Each group registers its commands.
void add_compile_commands(CommandLine& line, Invocation& invocation);
void add_batch_command(CommandLine& line, Invocation& invocation);
void add_profile_commands(CommandLine& line, Invocation& invocation);
void add_debug_commands(CommandLine& line, Invocation& invocation);
void add_tile_commands(CommandLine& line, Invocation& invocation);
void add_store_commands(CommandLine& line, Invocation& invocation);
void add_install_commands(CommandLine& line, Invocation& invocation);

// For a command that wraps an nvcc command.
Result<> require_nvcc(const Words& command);

int show_stats(const Settings& settings, bool as_json);
int explain_last_compile(const Settings& settings);
int run_doctor(const Environment& environment, const Settings& settings);
int clear_store(const Settings& settings);
int stop_snapshots(const Settings& settings);
int run_routed(const Environment& environment, const Settings& settings, const Words& command);

}  // namespace cukiln
