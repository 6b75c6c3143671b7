#include "remote/pause.hpp"

#include <unistd.h>

#include <cmath>

#include "base/wire.hpp"

namespace cukiln {
namespace {

struct Pause {
  double since = 0;
  std::int64_t repairer = 0;
  std::string reason;

  static auto fields(auto& self) { return std::tie(self.since, self.repairer, self.reason); }
};

double wall_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

// With the credentials, so that correcting them takes effect at once.
Digest pause_key(RemoteSettings settings, Traffic traffic) {
  settings.pause_seconds = 0;
  settings.read_only = false;
  return KeyBuilder("remote pause 1")
      .add(sha256(wire::encode(settings)))
      .add(static_cast<std::uint64_t>(traffic))
      .key();
}

}  // namespace

void begin_pause(const Store& store, const RemoteSettings& settings, Traffic traffic,
                 const std::string& reason, pid_t repairer) {
  store.put(pause_key(settings, traffic), wire::encode(Pause{wall_seconds(), repairer, reason}));
  store.ledger().update([&](LedgerContent& content) {
    ++content.remote.failures;
    content.last_remote_problem = reason;
  });
}

Result<> check_not_paused(const Store& store, const RemoteSettings& settings, bool is_upload) {
  for (const Traffic traffic : {Traffic::all, Traffic::uploads}) {
    if (traffic == Traffic::uploads && !is_upload) continue;
    const auto pause = wire::decode<Pause>(store.get(pause_key(settings, traffic)).value_or(""));
    if (!pause || (is_upload && pause->repairer == getpid())) continue;
    // A clock that was set back ends the pause.
    if (const double age = wall_seconds() - pause->since;
        age >= 0 && age < settings.pause_seconds) {
      return fail("{} for another {} s: {}", traffic == Traffic::all ? "left alone" : "no uploads",
                  std::ceil(settings.pause_seconds - age), pause->reason);
    }
  }
  return {};
}

void end_pauses(const Store& store, const RemoteSettings& settings) {
  for (const Traffic traffic : {Traffic::all, Traffic::uploads})
    store.put(pause_key(settings, traffic), "");
}

}  // namespace cukiln
