#pragma once

#include <optional>

#include "base/hash.hpp"

namespace cukiln {

struct StepOptions {
  Words step_into;  // Patterns, as are the next two.
  Words libraries;
  Words plumbing;
  bool step_into_all = false;

  void add_to(KeyBuilder& key) const {
    key.add(step_into).add(libraries).add(plumbing).add(step_into_all ? "all" : "");
  }
};

struct DebugOptions {
  StepOptions step;
  std::uint64_t memory_limit = 0;        // 0: what the machine can spare.
  std::optional<std::uint64_t> stack{};  // Bytes for each thread, in place of the estimate.
  double progress_seconds = 20;          // 0: no progress lines.

  // Those that change the output.
  void add_to(KeyBuilder& key) const {
    step.add_to(key);
    key.add(stack ? std::to_string(*stack) : "");
  }
};

}  // namespace cukiln
