// cudafe++ or cicc, resident after a prefix and under neutral names.
#pragma once

#include "engine/way.hpp"
#include "prefix/prefix.hpp"
#include "resident/resident_compiler.hpp"

namespace cukiln {

class Snapshot {
 public:
  // Starts nothing. `command` has neutral names.
  static Result<Snapshot> describe(const Means& means, Words command);

  // Compiles the tail in a child of the head's snapshot. The files have neutral names.
  [[nodiscard]] Result<Products> run(const Means& means, const Prefix& source,
                                     bool is_needed = false) const;
  void stop(const Means& means, const Prefix& source) const;

  [[nodiscard]] const Digest& tool() const { return tool_; }
  // Of the whole compile.
  [[nodiscard]] Digest key(const Prefix& source) const;

 private:
  Snapshot() = default;
  [[nodiscard]] bool makes_device_code() const { return has_word(command_, "-o"); }
  [[nodiscard]] ResidentCompiler compiler(const Means& means, const Prefix& source) const;

  Words command_;
  Digest tool_;
};

// What the preprocessor's snapshots have in common with these.
Result<> check_snapshots_are_on(const Settings& settings);
// A snapshot read its variables and files when it started, perhaps long ago and for someone else.
Result<> check_still_current(const Recording& recording, const Environment& variables);
void note_snapshot_use(Findings& findings, const TailRun& run);

}  // namespace cukiln
