#include "debug/memory_watch.hpp"

#include <unistd.h>

#include <csignal>
#include <map>

#include "base/machine.hpp"
#include "base/stopwatch.hpp"

namespace cukiln {
namespace {

constexpr std::uint64_t smallest_reserve = std::uint64_t{256} << 20U;
constexpr std::uint64_t smallest_shown = std::uint64_t{8} << 20U;

struct Descendant {
  pid_t id = 0;
  std::string name;
  std::uint64_t bytes = 0;
};

// Largest first.
std::vector<Descendant> find_descendants() {
  std::multimap<pid_t, Descendant> by_parent;
  for (const std::string& entry : list_folder("/proc")) {
    const auto id = parse_number<pid_t>(entry);
    const std::string line = id ? read_file("/proc/" + entry + "/stat").value_or("") : "";
    const std::size_t open = line.find('(');
    const std::size_t close = line.rfind(") ");
    if (!id || open == std::string::npos || close == std::string::npos) continue;
    // proc(5): the parent is the fourth field, and the resident pages are the 24th.
    const Words fields = split(line.substr(close + 2), ' ');
    if (fields.size() < 22) continue;
    by_parent.emplace(
        parse_number<pid_t>(fields[1]).value_or(0),
        Descendant{*id, line.substr(open + 1, close - open - 1),
                   parse_number<std::uint64_t>(fields[21]).value_or(0) * getpagesize()});
  }
  std::vector<Descendant> found;
  for (std::size_t done = 0; done <= found.size(); ++done) {
    const pid_t parent = done == 0 ? getpid() : found[done - 1].id;
    while (auto child = by_parent.extract(parent)) found.push_back(std::move(child.mapped()));
  }
  std::sort(found.begin(), found.end(), [](const Descendant& left, const Descendant& right) {
    return left.bytes > right.bytes;
  });
  return found;
}

// It follows what other programs take. A small compile is never the one that has to go.
std::uint64_t what_can_be_spared(std::uint64_t used) {
  const std::uint64_t reserve = std::max(smallest_reserve, total_memory() / 32);
  return std::max(used + available_memory(), reserve + smallest_reserve) - reserve;
}

}  // namespace

MemoryWatch::MemoryWatch(const DebugOptions& options, std::function<void(std::string_view)> say)
    : options_(options), say_(std::move(say)), thread_([this] { watch(); }) {}

std::optional<MemoryExcess> MemoryWatch::finish() {
  done_.request();
  if (thread_.joinable()) thread_.join();
  return excess_;
}

void MemoryWatch::watch() {
  const Stopwatch stopwatch;
  double last_said = 0;
  while (done_.sleep(std::chrono::milliseconds(200))) {
    const std::vector<Descendant> all = find_descendants();
    std::uint64_t used = 0;
    Words shown;
    for (const Descendant& one : all) {
      used += one.bytes;
      if (one.bytes >= smallest_shown && one.name != "cukiln")
        shown.push_back(fmt::format("{} ({})", one.name, format_size(one.bytes)));
    }
    if (shown.empty()) continue;
    const std::uint64_t limit =
        options_.memory_limit > 0 ? options_.memory_limit : what_can_be_spared(used);
    if (used > limit) {
      if (!excess_) excess_ = {all.front().name, all.front().bytes, limit};
      kill(all.front().id, SIGKILL);
    }
    if (options_.progress_seconds > 0 &&
        stopwatch.seconds() - last_said >= options_.progress_seconds) {
      last_said = stopwatch.seconds();
      say_(fmt::format("{:.0f} s: running {}", last_said, join(shown, ", ")));
    }
  }
}

}  // namespace cukiln
