// How much a live profile measures.
#pragma once

#include "base/text.hpp"

namespace cukiln {

struct ProfileOptions {
  bool stages_only = false;
  bool passes = false;     // Also time cicc's LLVM passes.
  bool use_store = false;  // Profile what `cukiln nvcc` does.
  bool calibrate = false;  // Run the plan untraced too.
  bool all_names = false;  // Keep the full names of short spans.

  // For the compiles beneath a build, which get them in a variable.
  [[nodiscard]] std::string encode() const {
    return std::string(stages_only ? "stages " : "") + (passes ? "passes " : "") +
           (use_store ? "store " : "") + (calibrate ? "calibrate " : "") +
           (all_names ? "names" : "");
  }

  static ProfileOptions decode(std::string_view text) {
    return {contains(text, "stages"), contains(text, "passes"), contains(text, "store"),
            contains(text, "calibrate"), contains(text, "names")};
  }
};

}  // namespace cukiln
