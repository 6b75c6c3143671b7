#include "run_command.hpp"

#include "api/cxx_compile.hpp"
#include "api/ptxas.hpp"
#include "api/routing.hpp"
#include "api/stand_in.hpp"
#include "commands.hpp"
#include "hook/gather/protocol.hpp"
#include "real_compiler.hpp"
#include "signals.hpp"
#include "terminal.hpp"
#include "toolchain/gcc_arguments.hpp"

namespace cukiln {

int run_routed(const Environment& environment, const Settings& settings, const Words& command) {
  if (command.empty()) {
    complain("run needs a command, as in: cukiln run -- python script.py");
    return 2;
  }
  const auto routed = route_through_cukiln(command, environment, settings);
  if (!routed) complain(routed.error().message + "; the program runs without cukiln");
  complain(replace_process({command, routed.value_or(environment)}).message);
  return not_found_status;
}

bool names_a_single_stage(const std::string& tool) {
  return base_name(tool).starts_with("ptxas") || is_cxx_compiler_name(base_name(tool));
}

int launch_single_stage(const std::string& tool, const Words& arguments) {
  const Stopwatch stopwatch;
  const Environment environment = Environment::current();
  Settings settings = read_settings(environment);
  settings.acceleration.to_terminal = isatty(STDERR_FILENO) != 0;
  const CompileRequest request{environment.find_program(tool), arguments, environment};
  if (request.nvcc.empty()) {
    complain(tool + " is not a program; put it on PATH, or give its path");
    return not_found_status;
  }
  const bool is_ptxas = base_name(tool).starts_with("ptxas");
  // Questions and links are not compiles, and have no place in the log. A profile times the real
  // tool.
  if (!has_word(arguments, is_ptxas ? "-o" : "-c") || environment.find(nesting_variable) ||
      environment.find(gather::parts_variable)) {
    const auto exit = run_real_compiler(request);
    if (!exit) complain(exit.error().message);
    return exit ? end_as(*exit) : not_found_status;
  }
  const auto stand_in = is_ptxas ? stand_in_for_ptxas : stand_in_for_cxx;
  const auto report = settings.disabled ? fail("CUKILN_DISABLE is set")
                                        : stand_in(request, settings, cancel_on_signals());
  return finish_compile(request, settings,
                        report ? *report : CompileReport{.reason = report.error().message},
                        stopwatch);
}

int print_stand_in(const std::string& tool) {
  const Environment environment = Environment::current();
  return exit_status_of(make_stand_in(tool, environment, read_settings(environment)).map(say));
}

int print_routing(const std::string& interpreter) {
  const Environment environment = Environment::current();
  return exit_status_of([&]() -> Result<> {
    const Environment routed =
        TRY(route_through_cukiln({interpreter}, environment, read_settings(environment)));
    for (const auto& [name, value] : routed.variables()) {
      if (environment.find(name) != value) say(fmt::format("{}={}{}", name, value, '\0'));
    }
    return {};
  }());
}

}  // namespace cukiln
