#include "base/machine.hpp"

#include <sched.h>

#include <limits>

#include "base/file.hpp"

namespace cukiln {
namespace {

constexpr auto unlimited = std::numeric_limits<std::uint64_t>::max();

std::string read_or_empty(const std::string& path) { return read_file(path).value_or(""); }

// The number on the line of `table` that starts with `label`.
std::optional<std::uint64_t> number_after(std::string_view table, std::string_view label) {
  while (!table.empty()) {
    const std::string_view line = take_line(table);
    if (line.starts_with(label)) {
      return parse_number<std::uint64_t>(split(trim(line.substr(label.size())), ' ')[0]);
    }
  }
  return std::nullopt;
}

// This process's control group (version 2) and those above it.
Words control_groups() {
  const std::string root = "/sys/fs/cgroup";
  Words folders{root};
  for (const std::string& line : split(read_or_empty("/proc/self/cgroup"), '\n')) {
    if (!line.starts_with("0::/")) continue;
    for (std::string path = line.substr(3); path != "/"; path = folder_of(path)) {
      folders.push_back(root + path);
    }
  }
  return folders;
}

std::uint64_t machine_memory(std::string_view label) {
  const auto kibibytes = number_after(read_or_empty("/proc/meminfo"), label);
  return kibibytes ? *kibibytes * 1024 : unlimited;
}

std::optional<std::uint64_t> memory_limit(const std::string& group) {
  return number_after(read_or_empty(group + "/memory.max"), "");
}

}  // namespace

unsigned usable_processors() {
  cpu_set_t set;
  std::uint64_t count = sched_getaffinity(0, sizeof set, &set) == 0 ? CPU_COUNT(&set) : 1;
  for (const std::string& group : control_groups()) {
    const Words fields = split(trim(read_or_empty(group + "/cpu.max")), ' ');
    const auto quota = parse_number<std::uint64_t>(fields.front());
    const auto period = parse_number<std::uint64_t>(fields.back());
    if (quota && period > 0U) count = std::min(count, (*quota + *period - 1) / *period);
  }
  return static_cast<unsigned>(std::max<std::uint64_t>(count, 1));
}

std::uint64_t total_memory() {
  std::uint64_t total = machine_memory("MemTotal:");
  for (const std::string& group : control_groups()) {
    total = std::min(total, memory_limit(group).value_or(unlimited));
  }
  return total;
}

std::uint64_t available_memory() {
  std::uint64_t available = machine_memory("MemAvailable:");
  for (const std::string& group : control_groups()) {
    if (const auto limit = memory_limit(group)) {
      // The page cache is given back on demand, so only anonymous memory counts as used.
      const auto used = number_after(read_or_empty(group + "/memory.stat"), "anon ").value_or(0);
      available = std::min(available, *limit - std::min(*limit, used));
    }
  }
  return available;
}

}  // namespace cukiln
