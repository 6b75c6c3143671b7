#include "engine/workspace.hpp"

#include "cache/hook_library.hpp"

namespace cukiln {

Workspace::Workspace(const Environment& environment, const Settings& settings,
                     const Cancellation& outer, const std::string& claims)
    : settings(settings),
      store(settings.store()),
      cache(store, environment),
      interruption(outer),
      cancellation(&outer),
      slots(environment, claims, settings.job_limit()) {}

Result<std::unique_ptr<Workspace>> Workspace::open(const Environment& environment,
                                                   const Settings& settings,
                                                   const Cancellation& cancellation,
                                                   const std::string& claims) {
  std::unique_ptr<Workspace> workspace(new Workspace(environment, settings, cancellation, claims));
  auto scratch = TRY(ScratchFolder::create(environment));
  workspace->tools_.emplace(environment, std::move(scratch), TRY(open_hook_library()),
                            settings.to_terminal, workspace->cancellation);
  return workspace;
}

}  // namespace cukiln
