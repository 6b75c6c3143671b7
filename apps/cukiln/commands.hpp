// Every command but the compile itself.
#pragma once

#include "command_line.hpp"
#include "startup.hpp"

namespace cukiln {

// Parses the command line, program name included, and gives the exit status.
int run_command(const Words& words, Invocation& invocation);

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

}  // namespace cukiln
