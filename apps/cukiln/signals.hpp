// Ctrl-C and its kin: stop the work, clean up, then end by the same signal.
#pragma once

#include "base/process.hpp"

namespace cukiln {

// From now on these signals request this new cancellation. Those that are ignored stay ignored.
const Cancellation& cancel_on_signals();
// Runs a command with this process's input and output, and passes those signals on to it.
Result<Exit> run_in_foreground(const Command& command);
// 0 if none came.
int received_signal();
// Returns a shell's status for the signal, if raising it did not end the process.
int end_by_signal(int number);
inline int end_as(const Exit& exit) {
  return exit.signal != 0 ? end_by_signal(exit.signal) : exit.status;
}

}  // namespace cukiln
