// A trace's launches, by kernel and shape.
#pragma once

#include <cukiln/trace/model.hpp>

namespace cukiln {

struct LaunchWarps {
  std::uint32_t index = 0;
  std::vector<const trace::Warp*> warps;
  std::int64_t start = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t duration() const { return end - start; }
};

// One for each launch.
std::vector<LaunchWarps> warps_by_launch(const trace::Trace& trace);

struct LaunchGroup {
  std::vector<std::uint32_t> launches;
  LaunchWarps median;  // Of two in the middle, the shorter.

  // By the median, so that a cold launch does not rank its kernel.
  [[nodiscard]] double time() const {
    return static_cast<double>(median.duration()) * static_cast<double>(launches.size());
  }
};

// The most time first. Launches of which no warp recorded anything are left out.
std::vector<LaunchGroup> launch_groups(const trace::Trace& trace);

}  // namespace cukiln
