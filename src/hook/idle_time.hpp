// Work on processors that nothing else wants, in a process that must be prompt again afterwards.
// Linux lets no ordinary process take back a priority that it has given up. So another process,
// which shares all of this one's memory, carries on in its place while it waits.
#pragma once

#include <sys/types.h>

namespace cukiln::hook {

bool is_idle_process(pid_t process);
// For good.
void become_idle();

// The first returns in that other process, and the second in the original one. So does the
// work, wherever it is, once the original gets hurry_signal.
void begin_idle_time();
void end_idle_time();

}  // namespace cukiln::hook
