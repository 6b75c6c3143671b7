// Ctrl-C and its kin: stop the work, clean up, then end by the same signal.
#pragma once

#include <sys/types.h>

#include "base/cancellation.hpp"

namespace cukiln {

// From now on these signals request this cancellation. Those that are ignored stay ignored.
Cancellation& cancel_on_signals();
void forward_signals_to(pid_t child);
// 0 if none came.
int received_signal();
// Returns a shell's status for the signal, if raising it did not end the process.
int end_by_signal(int number);

}  // namespace cukiln
