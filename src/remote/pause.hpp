// After a failure, every compile of this store leaves the server alone for a while.
#pragma once

#include "settings/remote_settings.hpp"
#include "store/store.hpp"

namespace cukiln {

enum class Traffic : std::uint8_t { all, uploads };

// The process `repairer`, if there is one, may still upload: it replaces a damaged entry.
void begin_pause(const Store& store, const RemoteSettings& settings, Traffic traffic,
                 const std::string& reason, pid_t repairer = 0);
// Fails, with the reason, while that traffic must wait.
Result<> check_not_paused(const Store& store, const RemoteSettings& settings, bool is_upload);
void end_pauses(const Store& store, const RemoteSettings& settings);

}  // namespace cukiln
