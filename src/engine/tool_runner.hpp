// Runs the tools of one compile, in a scratch folder and under the recorder.
#pragma once

#include "base/process.hpp"
#include "base/scratch_folder.hpp"
#include "cache/recording.hpp"
#include "cache/result_cache.hpp"
#include "settings/settings.hpp"

namespace cukiln {

// Counts how deep cukiln is inside itself, as when a script named nvcc calls cukiln.
constexpr const char* nesting_variable = "CUKILN_NESTING";

struct RunOptions {
  Environment variables{};
  bool reads_source = false;    // A look at the clock is then for __DATE__ or its like.
  bool is_speculative = false;  // It ends if it would write outside the scratch folder.
  Words leftovers{};            // Files besides its outputs that it may leave.
};

struct ToolRun {
  Finished finished;
  Recording recording;

  // With no files.
  Products products() &&;
};

class ToolRunner {
 public:
  ToolRunner(const Environment& environment, std::unique_ptr<ScratchFolder> scratch,
             Descriptor hook_library, bool to_terminal, const Cancellation& cancellation)
      : user_(environment),
        scratch_(std::move(scratch)),
        hook_library_(std::move(hook_library)),
        to_terminal_(to_terminal),
        cancellation_(cancellation) {}

  // Those that nvcc sets for its tools. Call it before any thread uses this.
  void use_variables(const Environment& variables) { variables_ = variables; }

  [[nodiscard]] const Environment& user_environment() const { return user_; }
  [[nodiscard]] const Environment& variables() const { return variables_; }
  // The two together, and those that load the hook library.
  [[nodiscard]] Environment environment() const;
  [[nodiscard]] const ScratchFolder& scratch() const { return *scratch_; }
  [[nodiscard]] const Cancellation& cancellation() const { return cancellation_; }
  // Starts the key of a tool's run with all that surrounds any command.
  [[nodiscard]] KeyBuilder key(std::string_view purpose) const;

  // Whatever its exit status.
  [[nodiscard]] Result<ToolRun> observe(const Words& command, const RunOptions& options = {}) const;
  // Fails unless the tool succeeds and writes nothing lasting but `outputs`.
  [[nodiscard]] Result<ToolRun> run(const Words& command, const Words& outputs,
                                    const RunOptions& options = {}) const;
  // A rejection if the tool's failure is the source's fault, as far as can be told.
  [[nodiscard]] Error failure_of(std::string_view tool, const Finished& finished) const;

 private:
  const Environment& user_;
  std::unique_ptr<ScratchFolder> scratch_;
  Descriptor hook_library_;
  bool to_terminal_;
  const Cancellation& cancellation_;
  Environment variables_;
};

// Adds what reaches a compiler without its asking: the loader's and the locale's variables.
void add_ambient_variables(const Environment& environment, KeyBuilder& key);
// What came from a shared store is trusted only as far as the team key that it was checked with.
void add_trust(const Settings& settings, KeyBuilder& key);

}  // namespace cukiln
