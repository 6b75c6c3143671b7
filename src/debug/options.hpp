#pragma once

#include "debug/file_roles.hpp"

namespace cukiln {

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
