// What the stages of one compile share: where they work, how they run tools, and what they report.
#pragma once

#include <mutex>
#include <set>
#include <string>

#include "base/scratch_folder.hpp"
#include "cache/recording.hpp"
#include "cache/result_cache.hpp"
#include "plan/plan.hpp"
#include "remote/remote_settings.hpp"

namespace cukiln {

struct AccelerationOptions {
  bool exact = false;
  bool to_terminal = false;
  bool uses_snapshots = true;
  // Other compiles are known to make the same template calls, so measure them at first sight.
  bool calls_are_shared = false;
  double costly_template_seconds = 0.6;
  std::uint64_t snapshot_memory = 0;
  std::uint64_t snapshot_idle_seconds = 600;
  std::string cukiln_program;  // Run as a child for work that may crash.
  RemoteSettings remote;
};

struct ToolRun {
  Finished finished;
  Recording recording;
};

// What a compile came to depend on, and what it has to say for itself.
struct Findings {
  Dependencies dependencies;
  std::set<std::string>
      reused;   // "stage", "snapshot", "template", and "remote" for the shared store
  Words notes;  // Why a faster way was not taken, and what else was done.
};

class Workspace {
 public:
  Workspace(const Store& store, const Environment& environment, const ScratchFolder& scratch,
            const Descriptor& hook_library, const Cancellation& cancellation,
            AccelerationOptions options);

  const Store& store;
  const Environment& environment;  // The user's.
  const ResultCache cache;
  const ScratchFolder& scratch;
  const Cancellation& cancellation;
  const AccelerationOptions options;

  // Call it before any stage runs.
  void use_plan(const Plan& plan) { plan_ = plan; }
  [[nodiscard]] const Plan& plan() const { return plan_; }
  [[nodiscard]] Environment tool_environment() const;

  // Runs a tool under the recorder, whatever its exit status.
  Result<ToolRun> observe(const Words& command, const Environment& extra = {},
                          bool clock_matters = false) const;
  // Fails unless the tool succeeds and writes nothing lasting but `outputs`.
  Result<ToolRun> run(const Words& command, const Words& outputs, const Environment& extra = {},
                      bool clock_matters = false) const;

  // Starts the key of a tool's run with all that surrounds any command.
  [[nodiscard]] KeyBuilder tool_key(std::string_view purpose) const;

  void depend_on(const Dependencies& dependencies);
  // For work that every machine does for itself, such as asking for the plan and linking.
  void depend_here_on(const Dependencies& dependencies);
  // Without those.
  [[nodiscard]] Dependencies dependencies_anywhere() const;
  void reused(const std::string& what);
  void note(const std::string& text);
  [[nodiscard]] Findings findings() const;

 private:
  std::string hook_path_;
  Plan plan_;
  mutable std::mutex mutex_;
  Findings findings_;
  Dependencies dependencies_here_;
};

// The user's variables, the plan's, and those that load the hook library.
Environment tool_environment(Environment result, const Plan& plan, const ScratchFolder& scratch,
                             const std::string& hook_path, bool to_terminal);

// Adds what reaches a compiler without its asking: the loader's and the locale's variables.
void add_ambient_variables(const Environment& environment, KeyBuilder& key);

}  // namespace cukiln
