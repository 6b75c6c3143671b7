#include "base/process.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "base/stopwatch.hpp"

namespace cukiln {
namespace {

// How long a cancelled program's descendants get to close its pipes.
constexpr double seconds_to_stop = 2;

std::vector<char*> null_terminated(const Words& words) {
  std::vector<char*> pointers;
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

struct Launch {
  const Command& command;
  const SpawnOptions& options;
  std::string program;
  std::vector<char*> arguments;
  std::vector<char*> environment;
  pid_t parent = getpid();
  sigset_t mask{};
  int error = 0;
};

// Runs in the parent's memory, so it makes system calls only. posix_spawn cannot ask for a signal
// at the parent's death.
int become_program(void* argument) {
  Launch& launch = *static_cast<Launch*>(argument);
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action {};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) {
      signal(number, SIG_DFL);
    }
  }
  if (launch.options.own_session) setsid();
  if (launch.options.signal_when_orphaned != 0) {
    prctl(PR_SET_PDEATHSIG, launch.options.signal_when_orphaned);
    if (getppid() != launch.parent) _exit(127);
  }
  // Moved out of the way first, since one pair's target may be another's source.
  std::array<int, 8> copies{};
  const auto& descriptors = launch.options.descriptors;
  for (std::size_t i = 0; i < descriptors.size(); ++i) {
    copies.at(i) = fcntl(descriptors[i].first, F_DUPFD_CLOEXEC, 16);
  }
  bool ready = launch.command.folder.empty() || chdir(launch.command.folder.c_str()) == 0;
  for (std::size_t i = 0; i < descriptors.size(); ++i) {
    ready = ready && dup2(copies.at(i), descriptors[i].second) >= 0;
  }
  sigprocmask(SIG_SETMASK, &launch.mask, nullptr);
  if (ready) execve(launch.program.c_str(), launch.arguments.data(), launch.environment.data());
  launch.error = errno;
  _exit(127);
}

}  // namespace

std::string Exit::describe() const {
  return signal != 0 ? fmt::format("was ended by signal {}", signal)
                     : fmt::format("exited with status {}", status);
}

Result<pid_t> spawn(const Command& command, const SpawnOptions& options) {
  const std::string& name = command.arguments.at(0);
  const Words assignments = command.environment.assignments();
  Launch launch{command, options,
                contains(name, "/") ? name : command.environment.find_program(name),
                null_terminated(command.arguments), null_terminated(assignments)};
  if (launch.program.empty()) return fail("cannot run {}: it is not on PATH", name);

  std::vector<char> stack(std::size_t{64} * 1024);
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &launch.mask);
  const pid_t child =
      clone(become_program, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &launch);
  const int code = child < 0 ? errno : launch.error;
  pthread_sigmask(SIG_SETMASK, &launch.mask, nullptr);
  if (code == 0) return child;
  if (child > 0) wait_for_exit(child);
  return fail_system("run", name, code);
}

Exit wait_for_exit(pid_t child) {
  int status = 0;
  rusage usage{};
  while (wait4(child, &status, 0, &usage) < 0) {
    if (errno != EINTR) return {.status = 127};
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 0, WIFSIGNALED(status) ? WTERMSIG(status) : 0,
          cpu_seconds_of(usage), static_cast<std::uint64_t>(usage.ru_maxrss) * 1024};
}

double cpu_seconds_of(const rusage& usage) {
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

Result<Finished> run_captured(const Command& command, const Cancellation& cancellation,
                              int stop_signal) {
  TRY(cancellation.check());
  const Descriptor nothing = TRY(open_file("/dev/null", O_RDONLY));
  Pipe out = TRY(make_pipe());
  Pipe err = TRY(make_pipe());
  const pid_t child = TRY(spawn(
      command, {.descriptors = {{nothing.get(), 0}, {out.writer.get(), 1}, {err.writer.get(), 2}},
                .signal_when_orphaned = stop_signal}));
  out.writer.close();
  err.writer.close();

  Finished finished;
  std::array<pollfd, 3> watched{{{out.reader.get(), POLLIN, 0},
                                 {err.reader.get(), POLLIN, 0},
                                 {cancellation.descriptor(), POLLIN, 0}}};
  const auto drain = [](pollfd& pipe, std::string& text) {
    if (pipe.revents == 0) return;
    std::array<char, 16384> buffer{};
    const ssize_t count = read(pipe.fd, buffer.data(), buffer.size());
    if (count > 0) text.append(buffer.data(), static_cast<std::size_t>(count));
    if (count == 0 || (count < 0 && errno != EINTR)) pipe.fd = -1;
  };
  std::optional<Stopwatch> stopping;
  while (watched[0].fd >= 0 || watched[1].fd >= 0) {
    if (stopping && stopping->seconds() > seconds_to_stop) {
      kill(child, SIGKILL);
      break;
    }
    if (poll(watched.data(), watched.size(), stopping ? 100 : -1) <= 0) continue;
    drain(watched[0], finished.messages.out);
    drain(watched[1], finished.messages.err);
    if (watched[2].revents != 0) {
      kill(child, stop_signal);
      watched[2].fd = -1;
      stopping.emplace();
    }
  }
  finished.exit = wait_for_exit(child);
  TRY(cancellation.check());
  return finished;
}

Error replace_process(const Command& command) {
  const std::string& name = command.arguments.at(0);
  const std::string program = contains(name, "/") ? name : command.environment.find_program(name);
  if (program.empty()) return fail("cannot run {}: it is not on PATH", name).value();
  const Words assignments = command.environment.assignments();
  execve(program.c_str(), null_terminated(command.arguments).data(),
         null_terminated(assignments).data());
  return fail_system("run", name).value();
}

bool is_suspended(pid_t process) {
  const std::string status = read_file(fmt::format("/proc/{}/status", process)).value_or("");
  return contains(status, "\nState:\tT") || contains(status, "\nState:\tt");
}

std::string own_program() { return real_path("/proc/self/exe"); }

}  // namespace cukiln
