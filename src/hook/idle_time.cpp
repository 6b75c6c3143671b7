#include "hook/idle_time.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>

#include "hook/runtime.hpp"

namespace cukiln::hook {
namespace {

using Stack = std::array<char, 1U << 16U>;

ucontext_t work;
volatile bool is_idle_time = false;
alignas(64) Stack waiting_stack;
alignas(64) Stack starting_stack;

int carry_on(void* /*unused*/) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  signal(hurry_signal, [](int) { end_idle_time(); });
  become_idle();
  return setcontext(&work);
}

// The two share errno too, so this does nothing but wait.
void wait_for_work() {
  static volatile pid_t child = 0;
  child = clone(carry_on, starting_stack.end(), CLONE_VM | CLONE_FILES | CLONE_FS, nullptr);
  if (child < 0) _exit(1);
  signal(hurry_signal, [](int) { kill(child, hurry_signal); });
  if (waitpid(child, nullptr, __WCLONE) != child || is_idle_time) _exit(1);
  signal(hurry_signal, SIG_IGN);
  setcontext(&work);
}

}  // namespace

bool is_idle_process(pid_t process) { return sched_getscheduler(process) == SCHED_IDLE; }

void become_idle() {
  const sched_param no_priority{};
  sched_setscheduler(0, SCHED_IDLE, &no_priority);
  // Linux may share processors between sessions first.
  if (setsid() < 0) return;
  const int group = open_directly("/proc/self/autogroup", O_WRONLY);
  write_fully(group, "19", 2);
  close(group);
}

void begin_idle_time() {
  static ucontext_t waiting;
  is_idle_time = true;
  getcontext(&waiting);
  waiting.uc_stack = {waiting_stack.data(), 0, waiting_stack.size()};
  makecontext(&waiting, wait_for_work, 0);
  swapcontext(&work, &waiting);
}

void end_idle_time() {
  if (!is_idle_time) return;
  getcontext(&work);
  if (!is_idle_time) return;
  is_idle_time = false;
  _exit(0);
}

}  // namespace cukiln::hook
