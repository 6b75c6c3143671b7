// A plan in terms that are the same on every machine that would make the same outputs.
#pragma once

#include "accelerate/workspace.hpp"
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
Result<PortablePlan> make_plan_portable(const Workspace& workspace, const Words& inputs,
                                        const Digest& variety);

// The toolkit's folder as nvcc spells it, and with links resolved.
Words toolkit_folders(const Plan& plan);
// Starts a key of the shared store with all that surrounds any command.
KeyBuilder shared_key(std::string_view purpose, const Workspace& workspace, const Roots& roots);
RemoteClient remote_client(const Workspace& workspace);
// Nothing for an empty error.
void note_of_remote(Workspace& workspace, const Error& error);

}  // namespace cukiln
