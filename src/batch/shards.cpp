#include "batch/shards.hpp"

#include <map>
#include <set>
#include <span>

namespace cukiln {
namespace {

// In compiles that reuse: what a machine spends on its first sight of some headers.
constexpr std::size_t first_sight_cost = 4;
// Dividing a group repeats that work, so it has to end the batch this much sooner.
constexpr double least_gain_of_dividing = 1.25;

using JobGroup = std::vector<std::size_t>;

struct Placement {
  std::vector<std::size_t> shard_of_job;
  std::size_t longest = 0;  // The cost of the fullest shard.
};

// In the order of their first jobs.
std::vector<JobGroup> groups_of(const std::vector<BatchJob>& jobs) {
  std::vector<JobGroup> groups;
  std::map<std::string_view, std::size_t> known;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    const std::string& work = jobs[job].shared_work;
    const std::size_t group =
        work.empty() ? groups.size() : known.emplace(work, groups.size()).first->second;
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(job);
  }
  return groups;
}

// Cuts each group into even pieces of at most `limit` jobs, and gives the largest piece that is
// left to the emptiest shard.
Placement place_groups(const std::vector<JobGroup>& groups, std::size_t limit, std::size_t jobs,
                       std::size_t shards) {
  std::vector<std::span<const std::size_t>> pieces;
  for (std::span<const std::size_t> rest : groups) {
    for (std::size_t left = (rest.size() + limit - 1) / limit; left > 0; --left) {
      pieces.push_back(rest.first(rest.size() / left));
      rest = rest.subspan(pieces.back().size());
    }
  }
  std::stable_sort(pieces.begin(), pieces.end(),
                   [](const auto& left, const auto& right) { return left.size() > right.size(); });
  std::set<std::pair<std::size_t, std::size_t>> loads;
  for (std::size_t shard = 0; shard < shards; ++shard) loads.emplace(0, shard);
  Placement placement{std::vector<std::size_t>(jobs)};
  for (const auto& piece : pieces) {
    const auto [load, shard] = loads.extract(loads.begin()).value();
    loads.emplace(load + first_sight_cost + piece.size(), shard);
    for (const std::size_t job : piece) placement.shard_of_job[job] = shard;
  }
  placement.longest = loads.rbegin()->first;
  return placement;
}

}  // namespace

Result<ShardChoice> parse_shard(std::string_view text) {
  const Words parts = split(text, '/');
  const int index = parse_number<int>(trim(parts.front())).value_or(0);
  const int count = parse_number<int>(trim(parts.back())).value_or(0);
  if (parts.size() != 2 || index < 1 || index > count || count > most_shards)
    return fail("give I/N such as 1/4, with I from 1 to N, and N at most {}", most_shards);
  return ShardChoice{static_cast<std::size_t>(index) - 1, static_cast<std::size_t>(count)};
}

std::vector<std::vector<BatchJob>> split_into_shards(std::vector<BatchJob> jobs,
                                                     std::size_t count) {
  const std::vector<JobGroup> groups = groups_of(jobs);
  std::size_t largest = 1;
  for (const JobGroup& group : groups) largest = std::max(largest, group.size());
  std::set<std::size_t, std::greater<>> limits;
  for (std::size_t cuts = 1; cuts <= count; ++cuts) limits.insert((largest + cuts - 1) / cuts);

  // From the least divided to the most.
  std::vector<Placement> placements;
  std::size_t best = SIZE_MAX;
  for (const std::size_t limit : limits) {
    best = std::min(
        best, placements.emplace_back(place_groups(groups, limit, jobs.size(), count)).longest);
  }
  const Placement& chosen =
      *std::find_if(placements.begin(), placements.end(), [&](const Placement& placement) {
        return static_cast<double>(placement.longest) <=
               least_gain_of_dividing * static_cast<double>(best);
      });

  std::vector<std::vector<BatchJob>> shards(count);
  for (std::size_t job = 0; job < jobs.size(); ++job)
    shards[chosen.shard_of_job[job]].push_back(std::move(jobs[job]));
  return shards;
}

}  // namespace cukiln
