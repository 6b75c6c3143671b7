#include "api/stand_in.hpp"
#include "commands.hpp"
#include "terminal.hpp"

namespace cukiln {

int run_routed(const Environment& environment, const Settings& settings, const Words& command) {
  if (command.empty()) {
    complain("run needs a command, as in: cukiln run -- python script.py");
    return 2;
  }
  const auto routed = route_through_cukiln(command, environment, settings);
  if (!routed) complain(routed.error().message + "; the program runs without cukiln");
  complain(replace_process({command, routed.value_or(environment)}).message);
  return 127;
}

}  // namespace cukiln
