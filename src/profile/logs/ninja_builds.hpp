// Which lines of a .ninja_log belong to its last build.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace cukiln {

struct NinjaJob {
  std::int64_t start = 0;  // In milliseconds since its build began.
  std::int64_t end = 0;
  std::uint64_t file_time = 0;
  std::string_view output;
  std::string_view hash;
};

struct LastBuild {
  std::vector<std::size_t> lines;  // Ascending.
  bool is_in_order = true;         // Otherwise file times alone chose them.
  // A `restat` job that ran through a whole build has the same line as another job in a build of
  // its own, which began as much later as that job is long.
  bool may_be_two = false;
};

// There is at least one line. `version` is the log's.
LastBuild find_last_build(const std::vector<NinjaJob>& lines, int version);

}  // namespace cukiln
