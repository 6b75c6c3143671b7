#include "signals.hpp"

#include <csignal>

namespace cukiln {
namespace {

std::atomic<Cancellation*> target = nullptr;
std::atomic<pid_t> forward_to = 0;
std::atomic<int> received = 0;

void handle(int number, siginfo_t* information, void* /*context*/) {
  const int saved_errno = errno;
  received = number;
  target.load()->request();
  // A terminal's Ctrl-C reaches the child by itself.
  if (forward_to > 0 && information->si_code != SI_KERNEL) kill(forward_to, number);
  errno = saved_errno;
}

void install(int number, void (*handler)(int, siginfo_t*, void*)) {
  struct sigaction action {};
  if (sigaction(number, nullptr, &action) != 0 || action.sa_handler == SIG_IGN) return;
  action.sa_sigaction = handler;
  action.sa_flags = SA_RESTART | SA_SIGINFO;
  sigaction(number, &action, nullptr);
}

}  // namespace

const Cancellation& cancel_on_signals() {
  static Cancellation cancellation;
  target = &cancellation;
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT}) install(number, handle);
  // A limit on file size then fails one write, as a full disk does.
  install(SIGXFSZ, [](int, siginfo_t*, void*) {});
  // Inherited as ignored, it would hide the tools' exit status.
  signal(SIGCHLD, SIG_DFL);
  return cancellation;
}

Result<Exit> run_in_foreground(const Command& command) {
  // SIGTERM lets it remove its temporary files.
  const pid_t child = TRY(spawn(command, {.signal_when_orphaned = SIGTERM}));
  forward_to = child;
  if (received != 0) kill(child, received);
  const Exit exit = wait_for_exit(child);
  forward_to = 0;
  return exit;
}

int received_signal() { return received; }

int end_by_signal(int number) {
  signal(number, SIG_DFL);
  raise(number);
  return 128 + number;
}

}  // namespace cukiln
