#include <nlohmann/json.hpp>

#include "accelerate/snapshot/residents.hpp"
#include "api/doctor.hpp"
#include "commands.hpp"
#include "remote/client.hpp"
#include "remote/pause.hpp"
#include "terminal.hpp"

namespace cukiln {
namespace {

// Null where there is no shared store.
nlohmann::ordered_json remote_stats(const Store& store, const RemoteSettings& remote) {
  if (!remote.enabled()) return nullptr;
  const unsigned pending = pending_uploads(store);
  const LedgerContent ledger = store.ledger().read();
  const auto open = check_not_paused(store, remote, !remote.read_only);
  return {{"address", remote.address()},
          {"read_only", remote.read_only},
          {"signed", !remote.team_key.empty() || !remote.team_key_file.empty()},
          {"hits", ledger.remote.hits},
          {"with_templates", ledger.remote.with_templates},
          {"uploads", ledger.remote.uploads},
          {"pending_uploads", pending},
          {"failures", ledger.remote.failures},
          {"paused", open ? "" : open.error().message},
          {"last_problem", ledger.last_remote_problem}};
}

std::string describe_remote(const nlohmann::ordered_json& stats) {
  if (stats.is_null()) return "";
  const auto count = [&](const char* name) { return stats[name].get<std::uint64_t>(); };
  const auto text = [&](const char* name) { return stats[name].get<std::string>(); };
  std::string lines = fmt::format(
      "shared store  {}{}{}\n"
      "              {} hits, {} compiles with its templates, {} uploads, {} under way, {} "
      "failures\n",
      text("address"), stats["read_only"].get<bool>() ? ", read-only" : "",
      stats["signed"].get<bool>() ? ", signed" : "", count("hits"), count("with_templates"),
      count("uploads"), count("pending_uploads"), count("failures"));
  if (!text("paused").empty()) return lines + fmt::format("              {}\n", text("paused"));
  if (!text("last_problem").empty())
    lines += fmt::format("last problem  {}\n", text("last_problem"));
  return lines;
}

}  // namespace

int show_stats(const Settings& settings, bool as_json) {
  const Store store = settings.store();
  store.wait_for_eviction();
  const auto remote = remote_stats(store, settings.acceleration.remote);
  const Counters counters = store.ledger().read().counters;
  const StoreUsage usage = store.usage();
  const std::vector<Resident> residents = list_residents(store);
  std::uint64_t memory = 0;
  auto snapshots = nlohmann::ordered_json::array();
  for (const Resident& resident : residents) {
    memory += resident.memory;
    snapshots.push_back({{"pid", resident.process},
                         {"bytes", resident.memory},
                         {"compiles", resident.compiles},
                         {"idle_seconds", resident.idle_seconds.value_or(0)}});
  }
  const std::uint64_t memory_limit = snapshot_memory_limit(Environment::current());
  if (as_json) {
    const nlohmann::ordered_json stats{{"version", 1},
                                       {"store", store.folder()},
                                       {"hits", counters.hits},
                                       {"compiled", counters.compiled},
                                       {"passthrough", counters.passthrough},
                                       {"reused",
                                        {{"stage", counters.with_stages},
                                         {"snapshot", counters.with_snapshots},
                                         {"template", counters.with_templates}}},
                                       {"entries", usage.entries},
                                       {"bytes", usage.bytes},
                                       {"max_bytes", store.size_limit()},
                                       {"evicted", counters.evicted},
                                       {"snapshots", snapshots},
                                       {"snapshot_bytes", memory},
                                       {"max_snapshot_bytes", memory_limit},
                                       {"remote", remote}};
    say(stats.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
    return 0;
  }
  say(fmt::format(
      "store         {}\n"
      "size          {} of {}, in {} entries; {} evicted\n"
      "hits          {}\n"
      "compiled      {} (reusing stages {}, snapshots {}, templates {})\n"
      "left to nvcc  {}\n"
      "snapshots     {} running, {} of {}\n",
      store.folder(), format_size(usage.bytes), format_size(store.size_limit()), usage.entries,
      counters.evicted, counters.hits, counters.compiled, counters.with_stages,
      counters.with_snapshots, counters.with_templates, counters.passthrough, residents.size(),
      format_size(memory), format_size(memory_limit)));
  say(describe_remote(remote));
  return 0;
}

int explain_last_compile(const Settings& settings) {
  const std::string text = settings.store().ledger().read().last_compile;
  say(text.empty() ? fmt::format("No compile is recorded in {}.\n", settings.store_folder) : text);
  return 0;
}

int run_doctor(const Environment& environment, const Settings& settings) {
  int status = 0;
  for (const Check& check : examine(environment, settings)) {
    const char* verdict = check.result == Check::Result::fine     ? "ok"
                          : check.result == Check::Result::slower ? "slower"
                                                                  : "broken";
    say(fmt::format("{:7} {:10} {}\n", verdict, check.subject, check.detail));
    if (check.result == Check::Result::broken) status = 1;
  }
  return status;
}

int stop_snapshots(const Settings& settings) {
  const std::vector<Resident> residents = list_residents(settings.store());
  for (const Resident& resident : residents) stop_resident(resident.address);
  say(fmt::format("Stopped {} snapshot{}.\n", residents.size(), residents.size() == 1 ? "" : "s"));
  // A job that ends with this command loses none of its uploads.
  if (const unsigned left = wait_for_uploads(settings.store()); left > 0)
    return exit_status_of(fail("{} uploads are still under way", left));
  return 0;
}

int clear_store(const Settings& settings) {
  if (const auto named = check_store_is_named(settings.store_folder); !named)
    return exit_status_of(named);
  stop_snapshots(settings);
  settings.store().wait_for_eviction();
  const StoreUsage usage = settings.store().usage();
  const auto cleared = settings.store().clear();
  if (cleared)
    say(fmt::format("Removed {} entries, {}.\n", usage.entries, format_size(usage.bytes)));
  return exit_status_of(cleared);
}

}  // namespace cukiln
