#include "trace/verdict/launch_groups.hpp"

#include <map>
#include <tuple>

namespace cukiln {

std::vector<LaunchWarps> warps_by_launch(const trace::Trace& trace) {
  std::vector<LaunchWarps> all(trace.launches.size());
  for (const trace::Warp& warp : trace.warps) {
    LaunchWarps& launch = all[warp.launch];
    launch.index = warp.launch;
    launch.start = launch.warps.empty() ? warp.start : std::min(launch.start, warp.start);
    launch.end = std::max({launch.end, warp.start, warp.end});
    launch.warps.push_back(&warp);
  }
  return all;
}

std::vector<LaunchGroup> launch_groups(const trace::Trace& trace) {
  std::vector<LaunchWarps> all = warps_by_launch(trace);
  using Shape = std::tuple<std::uint32_t, std::array<std::uint32_t, 3>, std::uint32_t>;
  std::map<Shape, std::vector<std::uint32_t>> by_shape;
  for (const LaunchWarps& one : all) {
    const trace::Launch& launch = trace.launches[one.index];
    if (!one.warps.empty())
      by_shape[{launch.kernel, launch.grid, launch.threads}].push_back(one.index);
  }
  std::vector<LaunchGroup> groups;
  for (const auto& [shape, launches] : by_shape) {
    std::vector<std::uint32_t> by_time = launches;
    std::stable_sort(by_time.begin(), by_time.end(), [&](std::uint32_t left, std::uint32_t right) {
      return all[left].duration() < all[right].duration();
    });
    groups.push_back({launches, std::move(all[by_time[(by_time.size() - 1) / 2]])});
  }
  std::stable_sort(groups.begin(), groups.end(),
                   [](const auto& left, const auto& right) { return left.time() > right.time(); });
  return groups;
}

}  // namespace cukiln
