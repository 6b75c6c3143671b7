#include "trace/summary.hpp"

#include <cukiln/trace/distribution.hpp>
#include <cukiln/trace/parallel.hpp>

#include <map>

#include "formats/short_name.hpp"
#include "trace/gaps.hpp"
#include "trace/role_overlap.hpp"
#include "trace/verdict/launch_groups.hpp"
#include "trace/verdict/meaning.hpp"
#include "trace/verdict/verdict.hpp"

namespace cukiln {
namespace {

constexpr std::size_t histogram_bins = 48;
constexpr std::size_t label_width = 60;

// How time is shared among SMs, among blocks and among warps, over all launches.
class Imbalance {
 public:
  void add(const trace::Warp& warp, double time) {
    sms_[{warp.sm, 0}] += time;
    blocks_[{warp.block, 0}] += time;
    warps_[{warp.block, warp.index}] += time;
  }

  [[nodiscard]] Json to_json() const {
    if (sms_.empty()) return nullptr;
    return {{"sms", spread(sms_, "sm", false)},
            {"blocks", spread(blocks_, "block", false)},
            {"warps", spread(warps_, "block", true)}};
  }

 private:
  using Times = std::map<std::pair<std::uint64_t, std::uint32_t>, double>;

  static Json spread(const Times& times, const char* unit, bool names_warp) {
    const auto [least, most] = std::minmax_element(
        times.begin(), times.end(),
        [](const auto& left, const auto& right) { return left.second < right.second; });
    double sum = 0;
    for (const auto& [place, time] : times) sum += time;
    Json busiest{{unit, most->first.first}};
    if (names_warp) busiest["warp"] = most->first.second;
    return {{"count", times.size()},
            {"min_ns", least->second},
            {"mean_ns", sum / static_cast<double>(times.size())},
            {"max_ns", most->second},
            {"busiest", busiest}};
  }

  Times sms_;
  Times blocks_;
  Times warps_;
};

struct RegionSums {
  std::uint64_t kept = 0;
  std::uint64_t cycles = 0;  // Of statistics.
  double time = 0;
  double time_in_cycles = 0;  // By each launch's clock.
  // Of the warps that have it and are not idle.
  std::uint64_t warps = 0;
  double spans_of_warps = 0;
  double time_of_warps = 0;
  double lives = 0;
  const trace::Warp* slowest_warp = nullptr;
  const trace::Span* slowest = nullptr;
  Imbalance imbalance;
};

std::vector<RegionSums> sum_regions(const trace::Trace& trace) {
  std::vector<RegionSums> all(trace.regions.size());
  for (const trace::Warp& warp : trace.warps) {
    struct InWarp {
      std::uint64_t count = 0;
      double time = 0;
    };
    std::map<std::uint32_t, InWarp> regions;
    for (const trace::Span& span : warp.spans) {
      RegionSums& sums = all[span.region];
      InWarp& own = regions[span.region];
      ++own.count;
      own.time += static_cast<double>(span.duration);
      if (sums.slowest != nullptr && sums.slowest->duration >= span.duration) continue;
      sums.slowest = &span;
      sums.slowest_warp = &warp;
    }
    for (const trace::Total& total : warp.totals) {
      regions[total.region].count += total.count;
      all[total.region].cycles += total.cycles;
      regions[total.region].time += static_cast<double>(total.nanoseconds);
    }
    const bool is_working = !is_idle(trace, warp);
    for (const auto& [region, own] : regions) {
      RegionSums& sums = all[region];
      sums.kept += own.count;
      sums.time += own.time;
      sums.time_in_cycles +=
          own.time * static_cast<double>(trace.launches[warp.launch].hertz) / 1e9;
      if (!is_working) continue;
      ++sums.warps;
      sums.spans_of_warps += static_cast<double>(own.count);
      sums.time_of_warps += own.time;
      sums.lives += static_cast<double>(warp.end - warp.start);
      sums.imbalance.add(warp, own.time);
    }
  }
  return all;
}

void add_distribution(Json& json, const trace::Distribution& durations) {
  const trace::Moments& moments = durations.moments();
  json["min_ns"] = moments.least;
  json["max_ns"] = moments.most;
  json["deviation_ns"] = std::sqrt(moments.sample_variance());
  for (const unsigned percent : {1, 5, 10, 25, 50, 75, 90, 95, 99})
    json["percentiles_ns"][fmt::format("p{}", percent)] = durations.percentile(percent);
  // One outlier would otherwise press all the rest into the first bin.
  const std::int64_t top = std::min(moments.most, 2 * durations.percentile(99) - moments.least);
  json["histogram"] = {{"from_ns", moments.least},
                       {"to_ns", top},
                       {"counts", durations.histogram(histogram_bins, top)}};
}

Json describe_region(const trace::Region& region, const RegionSums& sums, std::uint32_t doubts,
                     std::vector<std::int64_t> durations) {
  constexpr std::array kinds{"span", "asynchronous", "mark", "role"};
  Json json{{"name", region.name},
            {"kind", kinds.at(static_cast<std::size_t>(region.kind))},
            {"recorded", sums.kept + region.unsampled + region.dropped + region.open},
            {"kept", sums.kept},
            {"unsampled", region.unsampled},
            {"dropped", region.dropped},
            {"open", region.open}};
  if (region.number != trace::none) json["id"] = region.number;
  if (const auto caveats = trace::caveats(region.dropped, doubts); !caveats.empty())
    json["caveats"] = caveats;
  const auto warps = static_cast<double>(sums.warps);
  if (warps > 0) json["kept_per_warp"] = sums.spans_of_warps / warps;
  if (sums.kept == 0 || region.kind >= trace::Kind::mark) return json;
  if (sums.lives > 0) {
    json["per_warp_ns"] = sums.time_of_warps / warps;
    json["share"] = sums.time_of_warps / sums.lives;
  }
  json["total_ns"] = sums.time;
  json["mean_ns"] = sums.time / static_cast<double>(sums.kept);
  if (sums.time_in_cycles > 0)
    json["mean_cycles"] = sums.time_in_cycles / static_cast<double>(sums.kept);
  if (sums.kept > durations.size()) json["total_cycles"] = sums.cycles;
  json["imbalance"] = sums.imbalance.to_json();
  if (durations.empty()) return json;
  add_distribution(json, trace::Distribution(std::move(durations)));
  const trace::Warp& warp = *sums.slowest_warp;
  json["slowest"] = {{"launch", warp.launch},
                     {"sm", warp.sm},
                     {"block", warp.block},
                     {"warp", warp.index},
                     {"start_ns", sums.slowest->start}};
  if (sums.slowest->has_value != 0) json["slowest"]["value"] = sums.slowest->value;
  return json;
}

void add_origin(Json& json, const trace::Trace& trace, const trace::Region& region, Wait wait) {
  if (wait != Wait::none) json["waits_for"] = wait_names.at(static_cast<std::size_t>(wait));
  if (region.kernel != trace::none) json["kernel"] = region.kernel;
  add_place(json, trace, region.place);
}

// Every kernel returns void, and its parameters seldom tell it from another.
std::string label_of(const trace::Kernel& kernel) {
  std::string name = full_name(kernel.name);
  if (name.starts_with("void ")) name.erase(0, std::string_view("void ").size());
  int depth = 0;
  for (std::size_t i = name.ends_with(')') ? name.size() - 1 : 0; i > 0; --i) {
    if (name[i] == ')') ++depth;
    if (name[i] == '(' && --depth == 0) return short_name(name.substr(0, i), label_width);
  }
  return short_name(name, label_width);
}

// An autotuner's kernels have one name, and a template's may have one short name.
Json describe_kernels(const trace::Trace& trace) {
  Json kernels = Json::array();
  std::map<std::string, int> seen;
  for (const trace::Kernel& kernel : trace.kernels) {
    std::string label = label_of(kernel);
    if (const int count = ++seen[label]; count > 1) label += fmt::format(" #{}", count);
    kernels.push_back({{"name", kernel.name}, {"label", label}});
  }
  return kernels;
}

void add_launches(Json& json, const trace::Trace& trace) {
  const std::vector<LaunchWarps> all = warps_by_launch(trace);
  double sum = 0;
  json["launches"] = Json::array();
  for (std::size_t i = 0; i < all.size(); ++i) {
    const auto& [index, warps, start, end] = all[i];
    const trace::Launch& launch = trace.launches[i];
    sum += static_cast<double>(end - start);
    json["launches"].push_back({{"grid", launch.grid},
                                {"threads", launch.threads},
                                {"clock_hertz", launch.hertz},
                                {"warps", warps.size()},
                                {"start_ns", start},
                                {"duration_ns", end - start}});
    if (launch.kernel != trace::none) json["launches"].back()["kernel"] = launch.kernel;
  }
  json["mean_launch_ns"] = sum / static_cast<double>(std::max<std::size_t>(all.size(), 1));
}

}  // namespace

Json summarise_trace(const trace::Trace& trace) {
  auto gaps = std::async(std::launch::async, [&] { return find_gaps(trace); });
  auto verdicts = std::async(std::launch::async, [&] { return verdicts_of(trace); });
  const trace::Losses& losses = trace.losses;
  Json json{{"type", trace_summary_type},
            {"version", 1},
            {"verdicts", nullptr},
            {"kernels", describe_kernels(trace)},
            {"recorded", trace.recorded()},
            {"kept", trace.kept()},
            {"unsampled", trace.sum(&trace::Region::unsampled)},
            {"dropped", trace.dropped()},
            {"open", trace.open()},
            {"never_begun", losses.never_begun},
            {"capacity", losses.capacity},
            {"needed_capacity", losses.needed_capacity},
            {"warps", trace.warps.size()},
            {"warps_without_slot", losses.warps_without_slot},
            {"warps_not_chosen", losses.warps_not_chosen},
            {"warnings", warnings(trace)}};
  if (trace.timer_step != 0) json["timer_step_ns"] = trace.timer_step;
  add_launches(json, trace);

  const std::vector<RegionSums> sums = sum_regions(trace);
  const auto doubts = doubts_by_region(trace);
  const std::vector<Meaning> meanings = meanings_of(trace);
  auto durations = durations_by_region(trace);
  std::vector<Json> regions(sums.size());
  trace::detail::for_each_index(regions.size(), [&](std::size_t i) {
    regions[i] = describe_region(trace.regions[i], sums[i], doubts[i], std::move(durations[i]));
    add_origin(regions[i], trace, trace.regions[i], meanings[i].wait);
  });
  json["regions"] = std::move(regions);

  Imbalance lives;
  double warp_time = 0;
  for (const trace::Warp& warp : trace.warps) {
    if (!is_idle(trace, warp)) lives.add(warp, static_cast<double>(warp.end - warp.start));
    warp_time += static_cast<double>(warp.end - warp.start);
  }
  json["imbalance"] = lives.to_json();
  json["overlaps"] = role_overlaps(trace);
  const Gaps found = gaps.get();
  json["gaps"] = found.pairs;
  json["cost"] = nullptr;
  if (found.shortest && warp_time > 0) {
    const double all = static_cast<double>(*found.shortest) * static_cast<double>(trace.recorded());
    json["cost"] = {{"span_ns", *found.shortest}, {"share", std::min(all / warp_time, 1.0)}};
  }
  json["verdicts"] = verdicts.get();
  return json;
}

}  // namespace cukiln
