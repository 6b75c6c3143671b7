// Starting programs and collecting what they print.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include "base/cancellation.hpp"
#include "base/environment.hpp"
#include "base/result.hpp"

namespace cukiln {

struct Command {
  Words arguments;  // The first is looked up in the PATH of `environment`.
  Environment environment;
  std::string folder{};  // Empty: the current one.
};

struct SpawnOptions {
  // {ours, the child's}; the rest are inherited unless they close on exec.
  std::vector<std::pair<int, int>> descriptors{};
  bool own_session = false;
  // Sent to the child when the thread that started it ends, however it ends. 0: none.
  int signal_when_orphaned = 0;
};

struct Exit {
  int status = 0;
  int signal = 0;
  double cpu_seconds = 0;
  std::uint64_t peak_memory = 0;  // Of its largest process.

  [[nodiscard]] bool succeeded() const { return status == 0 && signal == 0; }
  [[nodiscard]] int shell_status() const { return signal != 0 ? 128 + signal : status; }
  [[nodiscard]] std::string describe() const;
};

struct Finished {
  Exit exit;
  Messages messages;
};

Result<pid_t> spawn(const Command& command, const SpawnOptions& options = {});
Exit wait_for_exit(pid_t child);
double cpu_seconds_of(const rusage& usage);

// Runs to the end with no input. Cancellation sends `stop_signal` and yields an error.
Result<Finished> run_captured(const Command& command, const Cancellation& cancellation,
                              int stop_signal = SIGKILL);

// Becomes the command, and returns only if that fails.
Error replace_process(const Command& command);

// As by Ctrl-Z or a debugger.
bool is_suspended(pid_t process);

// The path of the running program, with links resolved.
std::string own_program();

}  // namespace cukiln
