#include "real_compiler.hpp"

#include "api/journal.hpp"
#include "signals.hpp"
#include "terminal.hpp"
#include "toolchain/locate.hpp"

namespace cukiln {

Result<CompileRequest> request_to_nvcc(const Words& command) {
  Environment environment = Environment::current();
  std::string nvcc = TRY(find_nvcc(command.front(), environment));
  return CompileRequest{
      std::move(nvcc), {command.begin() + 1, command.end()}, std::move(environment)};
}

Result<Exit> run_real_compiler(const CompileRequest& request) {
  constexpr int deepest_nesting = 8;
  Command command{{request.nvcc}, request.environment};
  command.arguments.insert(command.arguments.end(), request.arguments.begin(),
                           request.arguments.end());
  const int depth = parse_number<int>(request.environment.get(nesting_variable)).value_or(0);
  if (depth >= deepest_nesting) {
    return fail(
        "{} calls cukiln again, without end; set CUKILN_NVCC to the real nvcc, or CUKILN_TILEIRAS "
        "to the real tileiras",
        request.nvcc);
  }
  command.environment.set(nesting_variable, std::to_string(depth + 1));
  return run_in_foreground(command);
}

int finish_compile(const CompileRequest& request, const Settings& settings,
                   const CompileReport& report, const Stopwatch& stopwatch) {
  if (received_signal() != 0) return end_by_signal(received_signal());
  print(report.messages);
  const auto exit = report.outcome == Outcome::passthrough ? run_real_compiler(request) : Exit{};
  return end_compile(request, settings, report, stopwatch, exit);
}

int end_compile(const CompileRequest& request, const Settings& settings,
                const CompileReport& report, const Stopwatch& stopwatch, const Result<Exit>& exit) {
  if (!exit) {
    complain(exit.error().message);
    return not_found_status;
  }
  record_compile(request, settings, report, stopwatch.seconds(), exit->shell_status());
  return end_as(*exit);
}

}  // namespace cukiln
