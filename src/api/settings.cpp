#include "api/settings.hpp"

#include <unistd.h>

#include "base/machine.hpp"

namespace cukiln {
namespace {

constexpr std::uint64_t largest_default_snapshot_memory = std::uint64_t{8} << 30U;

std::string default_store(const Environment& environment) {
  if (const std::string cache = environment.get("XDG_CACHE_HOME"); cache.starts_with('/'))
    return cache + "/cukiln";
  const std::string home = environment.get("HOME");
  return home.empty() ? "" : home + "/.cache/cukiln";
}

std::optional<Words> parse_patterns(std::string_view text) {
  Words patterns = split(text, ':');
  std::erase(patterns, "");
  return patterns;
}

}  // namespace

Settings read_settings(const Environment& environment) {
  Settings settings;
  const auto read = [&](const char* name, auto& value, const auto& parse, const char* example) {
    const std::string text(trim(environment.get(name)));
    if (text.empty()) return;
    if (const auto parsed = parse(text)) {
      value = *parsed;
    } else {
      settings.complaints.push_back(fmt::format("{}={} is ignored; give {}", name, text, example));
    }
  };
  settings.store_folder = environment.get("CUKILN_DIR");
  if (settings.store_folder.empty()) settings.store_folder = default_store(environment);
  if (!settings.store_folder.empty()) settings.store_folder = absolute_path(settings.store_folder);
  settings.log_file = environment.get("CUKILN_LOG");
  AccelerationOptions& acceleration = settings.acceleration;
  read("CUKILN_DISABLE", settings.disabled, parse_switch, "1 or 0");
  read("CUKILN_VERIFY", settings.verify, parse_switch, "1 or 0");
  read("CUKILN_EXACT", acceleration.exact, parse_switch, "1 or 0");
  read(shared_calls_variable, acceleration.calls_are_shared, parse_switch, "1 or 0");
  read("CUKILN_MAX_SIZE", settings.store_size, parse_size, "a size such as 20G");
  read("CUKILN_SNAPSHOT_MEMORY", acceleration.snapshot_memory, parse_size, "a size such as 4G");
  read("CUKILN_SNAPSHOT_IDLE", acceleration.snapshot_idle_seconds, parse_number<std::uint32_t>,
       "whole seconds");
  read("CUKILN_TEMPLATE_SECONDS", acceleration.costly_template_seconds, parse_number<double>,
       "seconds, such as 0.5");
  acceleration.remote = read_remote_settings(environment, settings.complaints);
  // What is being verified may be wrong.
  acceleration.remote.read_only |= settings.verify;
  DebugOptions& debug = settings.debug;
  read("CUKILN_DEBUG", settings.debug_builds, parse_switch, "1 or 0");
  read("CUKILN_DEBUG_MEMORY", debug.memory_limit, parse_size, "a size such as 16G");
  read("CUKILN_DEBUG_STACK", debug.stack, parse_size, "a size such as 32K");
  read("CUKILN_DEBUG_PROGRESS", debug.progress_seconds, parse_number<double>,
       "seconds, such as 20");
  read("CUKILN_STEP_INTO_ALL", debug.step.step_into_all, parse_switch, "1 or 0");
  read("CUKILN_STEP_INTO", debug.step.step_into, parse_patterns, "");
  read("CUKILN_LIBRARIES", debug.step.libraries, parse_patterns, "");
  read("CUKILN_PLUMBING", debug.step.plumbing, parse_patterns, "");
  unsigned jobs = 0;
  read("CUKILN_JOBS", jobs, parse_number<unsigned>, "a whole number");
  return settings;
}

std::uint64_t snapshot_memory_limit(const Environment& environment) {
  if (const auto chosen = parse_size(environment.get("CUKILN_SNAPSHOT_MEMORY"))) return *chosen;
  return std::min(total_memory() / 4, largest_default_snapshot_memory);
}

unsigned job_limit(const Environment& environment) {
  const unsigned chosen = parse_number<unsigned>(trim(environment.get("CUKILN_JOBS"))).value_or(0);
  return chosen > 0 ? chosen : usable_processors();
}

}  // namespace cukiln
