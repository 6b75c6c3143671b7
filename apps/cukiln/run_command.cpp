#include "run_command.hpp"

#include "real_compiler.hpp"
#include "routing/routing.hpp"
#include "terminal.hpp"

namespace cukiln {

int run_routed(const Invocation& invocation, const Words& command) {
  const auto& [environment, settings] = invocation;
  if (command.empty()) {
    complain("run needs a command, as in: cukiln run -- python script.py");
    return 2;
  }
  const auto routed = route_through_cukiln(command, environment, settings);
  if (!routed) complain(routed.error().message + "; the program runs without cukiln");
  complain(replace_process({command, routed.value_or(environment)}).message);
  return not_found_status;
}

int print_routing(const std::string& interpreter, const Invocation& invocation) {
  const Environment& environment = invocation.environment;
  return exit_status_of([&]() -> Result<> {
    const Environment routed =
        TRY(route_through_cukiln({interpreter}, environment, invocation.settings));
    for (const auto& [name, value] : routed.variables()) {
      if (environment.find(name) != value) say(fmt::format("{}={}{}", name, value, '\0'));
    }
    return {};
  }());
}

}  // namespace cukiln
