// Snapshots rest on habits of NVIDIA's front ends that no document promises. So each front end, the
// first time a store sees it, compiles a small source both ways, and the results must be equal.
#pragma once

#include "ways/snapshot/snapshot.hpp"

namespace cukiln {

class SelfTest {
 public:
  SelfTest(const StageJob& job, const Snapshot& snapshot);

  // Nothing if it has yet to run.
  [[nodiscard]] std::optional<Result<>> find_verdict() const;
  [[nodiscard]] Result<> run() const;

 private:
  const StageJob& job_;
  Digest key_;
};

}  // namespace cukiln
