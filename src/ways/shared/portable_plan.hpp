// A plan in terms that are the same on every machine that would make the same outputs.
#pragma once

#include "engine/workspace.hpp"
#include "plan/plan.hpp"
#include "remote/client.hpp"
#include "remote/roots.hpp"

namespace cukiln {

struct PortablePlan {
  Roots roots;
  Digest key;
  Words module_ids;  // Their stems.
  Pins pins;         // As far as the commands and the sources show.
  bool knows_current_folder = false;
  std::vector<Digest> sources{};
};

// `variety` is whatever else changes what the stages make.
Result<PortablePlan> make_plan_portable(const Means& means, const Plan& plan,
                                        const Digest& variety);

// Even if every path is absolute. Line information does so in IR, but not in PTX.
bool records_current_folder(const Stage& stage);
// The toolkit's folder as nvcc spells it, and with links resolved.
Words toolkit_folders(const Plan& plan);
// Starts a key of the shared store with all that surrounds any command.
KeyBuilder shared_key(std::string_view purpose, const Means& means, const Plan& plan,
                      const Roots& roots);
RemoteClient remote_client(const Means& means);
}  // namespace cukiln
