// Ninja appends a line as each job ends, and marks no build's start. There are two clues, and each
// fails alone:
//
// - The order. Within a build, ends rise and no output comes twice. But they may also rise from one
//   build to the next, and recompaction leaves the lines in a hash table's order.
// - The file time, which lies within the job's run and so dates the start of its build. But before
//   ninja 1.12, a `restat` rule or `cp -p` may leave an old one, or none.
#include "profile/logs/ninja_builds.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <unordered_set>

namespace cukiln {
namespace {

using Milliseconds = std::int64_t;
using Jobs = std::vector<NinjaJob>;

// The grain of the kernel's file times, and the most between a job's end and the next one's start.
constexpr Milliseconds tick = 20;
// The most, on a busy machine, between a file time and the start or end that it stands for.
constexpr Milliseconds lag = 250;
// So many of a build's lines do not close a recompacted log in their order.
constexpr std::size_t too_many_for_chance = 4;
// From this version on, it is the job's start, except for `restat` rules. Before, the output's.
constexpr int first_to_stamp_starts = 6;

// Ninja writes nanoseconds; on Windows, tenths of a microsecond; and before 1.9, seconds.
Milliseconds stamp_of(const NinjaJob& job) {
  const std::uint64_t time = job.file_time;
  return static_cast<Milliseconds>(time < 100'000'000'000           ? time * 1000
                                   : time < 100'000'000'000'000'000 ? time / 10'000
                                                                    : time / 1'000'000);
}

// When a build may have begun.
struct Origin {
  Milliseconds earliest = 0;
  Milliseconds latest = 0;

  [[nodiscard]] bool overlaps(const Origin& earlier) const {
    return earlier.latest >= earliest - tick && earlier.earliest <= latest + lag;
  }

  [[nodiscard]] bool agrees_with(const Origin& earlier, bool stamps_starts) const {
    if (stamps_starts) return earlier.latest >= latest - lag;
    return earlier.latest >= earliest + lag || earlier.earliest >= earliest - lag;
  }

  // If this one's jobs were all `restat` rules, which are stamped near their ends.
  [[nodiscard]] bool agrees_by_ends(const Origin& earlier) const {
    return std::min(std::abs(earlier.earliest - earliest), std::abs(earlier.latest - earliest)) <=
           2 * tick;
  }

  // Jobs of different lengths agree on the latest time only if they were stamped at their starts.
  [[nodiscard]] bool is_settled_by(const Origin& other) const {
    return std::abs(other.latest - latest) <= tick &&
           std::abs(other.earliest - earliest) > 2 * tick;
  }
};

// A build's files are newer than any earlier build's, so its lines come first by age.
LastBuild newest_by_file_time(const Jobs& jobs, int version) {
  std::vector<std::size_t> lines(jobs.size());
  std::iota(lines.rbegin(), lines.rend(), 0);
  std::stable_sort(lines.begin(), lines.end(), [&](std::size_t left, std::size_t right) {
    return jobs[left].file_time > jobs[right].file_time;
  });
  const bool is_coarse = std::all_of(jobs.begin(), jobs.end(),
                                     [](const auto& job) { return stamp_of(job) % 1000 == 0; });
  const auto origin_of = [&](const NinjaJob& job) {
    return Origin{stamp_of(job) - job.end, stamp_of(job) - job.start + (is_coarse ? 1000 : 0)};
  };
  const bool stamps_starts = version >= first_to_stamp_starts && !is_coarse;
  Origin origin = origin_of(jobs[lines.front()]);
  std::unordered_set<std::string_view> outputs;
  std::size_t count = 1;
  Milliseconds first_start = jobs[lines.front()].start;
  bool may_be_ends = stamps_starts;
  bool may_be_two = false;
  for (std::size_t i = 0; i < lines.size() && outputs.insert(jobs[lines[i]].output).second; ++i) {
    const Origin own = origin_of(jobs[lines[i]]);
    if (!origin.overlaps(own)) continue;
    if (!origin.agrees_with(own, stamps_starts)) {
      if (!may_be_ends || !origin.agrees_by_ends(own)) continue;
      may_be_two |= first_start <= lag;  // The newer lines could begin a build of their own.
    }
    may_be_ends &= !origin.is_settled_by(own);
    first_start = std::min(first_start, jobs[lines[i]].start);
    origin = {std::max(origin.earliest, own.earliest), std::min(origin.latest, own.latest)};
    count = i + 1;
  }
  lines.resize(count);
  std::sort(lines.begin(), lines.end());
  return {.lines = std::move(lines), .may_be_two = may_be_two};
}

// The first of the closing lines that could be one build, by their order.
std::size_t start_of_last_run(const Jobs& jobs) {
  std::unordered_set<std::string_view> outputs{jobs.back().output};
  std::size_t first = jobs.size() - 1;
  while (first > 0 && jobs[first - 1].end <= jobs[first].end &&
         outputs.insert(jobs[first - 1].output).second)
    --first;
  return first;
}

// Takes in the lines with an old file time, or none, whose ends let the build's jobs start.
std::size_t start_of_build(const Jobs& jobs, std::size_t run, std::size_t first) {
  std::set<Milliseconds> unexplained;  // Starts that follow no end.
  const auto take = [&](const NinjaJob& job) {
    unexplained.erase(unexplained.lower_bound(job.end), unexplained.upper_bound(job.end + lag));
    unexplained.insert(job.start);
  };
  for (std::size_t line = jobs.size(); line-- > first;) take(jobs[line]);
  for (std::size_t line = first; line-- > run;) {
    const NinjaJob& job = jobs[line];
    const bool is_next = line + 1 == first;
    const bool lets_one_start = unexplained.lower_bound(job.end) !=
                                unexplained.upper_bound(job.end + (is_next ? lag : tick));
    if ((lets_one_start && (is_next || job.end > lag)) || (is_next && job.file_time == 0)) {
      while (first > line) take(jobs[--first]);
    }
  }
  return first;
}

// Recompaction keeps one line for each output, so a repeat shows that ninja has appended since. And
// ninja appends a line that ends earlier only for a later build.
bool looks_appended(const Jobs& jobs) {
  std::unordered_set<std::string_view> outputs;
  const auto is_repeat = [&](const NinjaJob& job) { return !outputs.insert(job.output).second; };
  const auto goes_back = [](const NinjaJob& job, const NinjaJob& next) {
    return next.end < job.end && next.file_time != 0 && next.file_time < job.file_time;
  };
  return std::any_of(jobs.begin(), jobs.end(), is_repeat) &&
         std::adjacent_find(jobs.begin(), jobs.end(), goes_back) == jobs.end();
}

std::vector<std::size_t> lines_from(std::size_t first, const Jobs& jobs) {
  std::vector<std::size_t> lines(jobs.size() - first);
  std::iota(lines.begin(), lines.end(), first);
  return lines;
}

}  // namespace

LastBuild find_last_build(const Jobs& lines, int version) {
  const std::size_t run = start_of_last_run(lines);
  // As in a reproducible build.
  const bool tell_nothing = std::all_of(lines.begin(), lines.end(), [&](const NinjaJob& job) {
    return job.file_time == lines.front().file_time;
  });
  if (tell_nothing) return {lines_from(run, lines)};
  LastBuild build = newest_by_file_time(lines, version);
  const std::vector<std::size_t>& dated = build.lines;
  const bool closes_the_log = dated.front() >= run && dated.size() == lines.size() - dated.front();
  const bool may_have_old_times = version < first_to_stamp_starts && dated.front() >= run;
  if ((closes_the_log || may_have_old_times) &&
      (run == 0 || dated.size() >= too_many_for_chance || looks_appended(lines))) {
    build.lines = lines_from(start_of_build(lines, run, dated.front()), lines);
  } else {
    build.is_in_order = closes_the_log;
  }
  return build;
}

}  // namespace cukiln
