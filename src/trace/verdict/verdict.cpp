#include "trace/verdict/verdict.hpp"

#include "trace/verdict/disturbance.hpp"
#include "trace/verdict/findings.hpp"

namespace cukiln {
namespace {

constexpr std::size_t most_sites = 5;
constexpr std::size_t most_stalled_places = 10;
constexpr std::size_t most_reasons = 4;

Json site_json(const trace::Trace& trace, std::uint32_t region, double share) {
  Json json{{"region", region}, {"name", trace.regions[region].name}, {"share", share}};
  add_place(json, trace, trace.regions[region].place);
  return json;
}

Json role_json(const trace::Trace& trace, const Role& role) {
  const double life = role.life.all();
  const double waiting = share_of(role.waiting(), life);
  Json json{{"name", role.name},
            {"part", part_names.at(static_cast<std::size_t>(role.part))},
            {"warps", role.warps.size()},
            {"mean_life_ns", life / static_cast<double>(role.warps.size())},
            {"working", 1 - waiting},
            {"waiting", waiting},
            {"waiting_for", Json::object()},
            {"waits", Json::array()},
            {"work", Json::array()},
            {"main_loop", nullptr}};
  for (std::size_t wait = 1; wait < wait_names.size(); ++wait) {
    if (const double time = role.waiting(static_cast<Wait>(wait)); time > 0)
      json["waiting_for"][wait_names.at(wait)] = share_of(time, life);
  }
  for (const auto& [region, site] :
       heaviest(role.waits, most_sites, [](const WaitSite& one) { return one.time.all(); })) {
    Json& wait =
        json["waits"].emplace_back(site_json(trace, region, share_of(site.time.all(), life)));
    wait["for"] = wait_names.at(static_cast<std::size_t>(site.wait));
  }
  for (const auto& [region, time] : heaviest(role.work, most_sites, std::identity()))
    json["work"].push_back(site_json(trace, region, share_of(time, life)));
  if (!role.loop.regions.empty()) {
    Json& loop = json["main_loop"] =
        site_json(trace, role.loop.regions.front(), share_of(role.life[Phase::main], life));
    loop["before"] = share_of(role.life[Phase::before], life);
    loop["after"] = share_of(role.life[Phase::after], life);
  }
  return json;
}

Json gpu_json(const SmUse& use) {
  const auto if_whole = [&](double figure) { return use.is_whole() ? Json(figure) : Json(); };
  return {{"sms", use.sms},
          {"sms_used", use.sms_used},
          {"blocks", use.blocks},
          {"blocks_traced", use.blocks_traced},
          {"resident_blocks", use.resident_blocks},
          {"waves", use.waves()},
          {"idle", if_whole(1 - use.busy)},
          {"tail", if_whole(use.tail)},
          {"prologue", use.prologue},
          {"main_loop", use.main},
          {"epilogue", use.epilogue},
          {"imbalance", if_whole(use.mean_busy_ns > 0 ? use.most_busy_ns / use.mean_busy_ns : 1)},
          {"busiest_sm", use.busiest_sm},
          {"min_busy_ns", use.least_busy_ns},
          {"mean_busy_ns", use.mean_busy_ns},
          {"max_busy_ns", use.most_busy_ns}};
}

Json cost_json(const ProbeCost& cost, const trace::Kernel& kernel) {
  const auto resources = [](const trace::Resources& used) -> Json {
    return {{"registers", used.registers},
            {"spilled_bytes", used.spilled_bytes},
            {"blocks_per_sm", used.blocks_per_sm},
            {"serialises_wgmma", used.serialises_wgmma}};
  };
  const auto measured = [](std::uint64_t time) { return time > 0 ? Json(time) : Json(); };
  const std::optional<double> slowdown = cost.slowdown();
  return {{"probed_ns", measured(cost.probed_ns)},
          {"plain_ns", measured(cost.plain_ns)},
          {"slowdown", slowdown ? Json(*slowdown) : Json()},
          {"cold", cost.is_cold},
          {"changes", cost.changes},
          {"plain", resources(kernel.plain)},
          {"probed", resources(kernel.probed)}};
}

Json stalls_json(const trace::Trace& trace, const Stalls& stalls) {
  if (stalls.kernel.all == 0) return nullptr;
  const auto reasons = [&](const Samples& samples) {
    Json shares = Json::object();
    for (const auto& [reason, count] : heaviest(samples.by_reason, most_reasons, std::identity()))
      shares[trace.stall_reasons[reason]] = share_of(count, samples.all);
    return shares;
  };
  const auto all = [](const Samples& samples) { return samples.all; };
  Json json{{"samples", stalls.kernel.all},
            {"reasons", reasons(stalls.kernel)},
            {"regions", Json::array()},
            {"lines", Json::array()}};
  for (const auto& [region, samples] : heaviest(stalls.by_region, most_stalled_places, all)) {
    json["regions"].emplace_back(site_json(
        trace, region, share_of(samples.all, stalls.kernel.all)))["reasons"] = reasons(samples);
  }
  for (const auto& [line, samples] : heaviest(stalls.by_line, most_stalled_places, all)) {
    const trace::SourceLine place{line.first, line.second};
    Json row{{"name", line_name(trace, place)},
             {"share", share_of(samples.all, stalls.kernel.all)}};
    add_place(row, trace, place);
    row["reasons"] = reasons(samples);
    json["lines"].push_back(std::move(row));
  }
  return json;
}

Json finding_json(const trace::Trace& trace, const Finding& finding) {
  Json json{{"kind", finding.kind},
            {"share", finding.share},
            {"text", finding.text},
            {"remedy", finding.remedy}};
  if (finding.region != trace::none) json["region"] = finding.region;
  add_place(json, trace, finding.place);
  return json;
}

Json verdict_of(const trace::Trace& trace, const LaunchGroup& group,
                const std::vector<Meaning>& meanings, double time_of_all) {
  const trace::Launch& launch = trace.launches[group.median.index];
  const bool has_kernel = launch.kernel != trace::none;
  const std::vector<Role> roles = roles_in(trace, group.median, meanings);
  const SmUse use = sm_use(trace, group.median, roles, meanings);
  const Stalls stalls = has_kernel ? stalls_of(trace.kernels[launch.kernel]) : Stalls();
  const Judgement findings = findings_of(trace, roles, use, stalls);
  const std::optional<ProbeCost> cost = probe_cost(trace, group);
  Json json{{"kernel", has_kernel ? Json(launch.kernel) : Json()},
            {"grid", launch.grid},
            {"threads", launch.threads},
            {"launches", group.launches.size()},
            {"launch", group.median.index},
            {"duration_ns", group.median.duration()},
            {"share", share_of(group.time(), time_of_all)},
            {"findings", Json::array()},
            {"limit", findings.limit.empty() ? Json() : Json(findings.limit)},
            {"starved", findings.limit.empty() ? Json() : Json(findings.starved)},
            {"roles", Json::array()},
            {"idle_warps", 0},
            {"gpu", gpu_json(use)},
            {"cost", cost ? cost_json(*cost, trace.kernels[launch.kernel]) : Json()},
            {"stalls", stalls_json(trace, stalls)},
            {"caveats", verdict_caveats(trace, group.median, use, cost)}};
  for (const Finding& finding : findings.ranked)
    json["findings"].push_back(finding_json(trace, finding));
  std::size_t idle_warps = 0;
  for (const Role& role : roles) {
    if (role.part == Part::idle) {
      idle_warps += role.warps.size();
    } else {
      json["roles"].push_back(role_json(trace, role));
    }
  }
  json["idle_warps"] = idle_warps;
  return json;
}

}  // namespace

void add_place(Json& json, const trace::Trace& trace, trace::SourceLine place) {
  if (place.source == trace::none) return;
  json["file"] = trace.sources[place.source].path;
  json["line"] = place.line;
}

Json verdicts_of(const trace::Trace& trace) {
  const std::vector<Meaning> meanings = meanings_of(trace);
  const std::vector<LaunchGroup> groups = launch_groups(trace);
  double time = 0;
  for (const LaunchGroup& group : groups) time += group.time();
  Json verdicts = Json::array();
  for (const LaunchGroup& group : groups)
    verdicts.push_back(verdict_of(trace, group, meanings, time));
  return verdicts;
}

}  // namespace cukiln
