#include "launcher.hpp"

#include "api/journal.hpp"
#include "base/stopwatch.hpp"
#include "signals.hpp"
#include "terminal.hpp"
#include "toolchain/locate.hpp"

namespace cukiln {
namespace {

constexpr int deepest_nesting = 8;
constexpr int not_found_status = 127;

Result<Exit> run_real_compiler(const CompileRequest& request) {
  Command command{{request.nvcc}, request.environment};
  command.arguments.insert(command.arguments.end(), request.arguments.begin(),
                           request.arguments.end());
  const int depth = parse_number<int>(request.environment.get(nesting_variable)).value_or(0);
  if (depth >= deepest_nesting) {
    return fail("{} calls cukiln again, without end; set CUKILN_NVCC to the real nvcc",
                request.nvcc);
  }
  command.environment.set(nesting_variable, std::to_string(depth + 1));
  // SIGTERM lets nvcc remove its temporary files.
  const pid_t child = TRY(spawn(command, {.signal_when_orphaned = SIGTERM}));
  forward_signals_to(child);
  const Exit exit = wait_for_exit(child);
  forward_signals_to(0);
  return exit;
}

}  // namespace

int launch(const std::string& compiler, Words arguments) {
  const Stopwatch stopwatch;
  Environment environment = Environment::current();
  Settings settings = read_settings(environment);
  settings.acceleration.to_terminal = isatty(STDERR_FILENO) != 0;
  for (const std::string& complaint : settings.complaints) complain(complaint);
  const auto nvcc = find_nvcc(compiler, environment);
  if (!nvcc) {
    complain(nvcc.error().message);
    return not_found_status;
  }

  const CompileRequest request{*nvcc, std::move(arguments), std::move(environment)};
  Cancellation& cancellation = cancel_on_signals();
  const CompileReport report = contains(base_name(*nvcc), "nvcc")
                                   ? compile(request, settings, cancellation)
                                   : CompileReport{.reason = *nvcc + " is not nvcc"};
  if (received_signal() != 0) return end_by_signal(received_signal());
  print(report.messages);
  const auto exit = report.outcome == Outcome::passthrough ? run_real_compiler(request) : Exit{};
  if (!exit) {
    complain(exit.error().message);
    return not_found_status;
  }
  record_compile(request, settings, report, stopwatch.seconds(),
                 exit->signal != 0 ? 128 + exit->signal : exit->status);
  return exit->signal != 0 ? end_by_signal(exit->signal) : exit->status;
}

}  // namespace cukiln
