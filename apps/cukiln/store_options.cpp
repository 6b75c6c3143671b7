// The command lines of the commands that look after the store.
#include "commands.hpp"

namespace cukiln {

void add_store_commands(CommandLine& line, Invocation& invocation) {
  const Settings& settings = invocation.settings;
  auto& as_json = line.make<bool>();
  Subcommand stats =
      line.add("stats", "Show the store's counters and its snapshots", "stats --json");
  stats.flag("--json", as_json, "Print JSON");
  stats.runs([&] { return show_stats(settings, as_json); });

  line.add("explain", "Say why the last compile missed, and what it reused", "explain").runs([&] {
    return explain_last_compile(settings);
  });
  line.add("doctor", "Try each method on this machine", "doctor").runs([&] {
    return run_doctor(invocation.environment, settings);
  });
  line.add("clear", "Empty the store and stop its snapshots", "clear").runs([&] {
    return clear_store(settings);
  });
  line.add("stop", "Stop the store's snapshots", "stop").runs([&] {
    return stop_snapshots(settings);
  });
}

}  // namespace cukiln
