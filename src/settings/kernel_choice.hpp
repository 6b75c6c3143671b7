// CUKILN_KERNELS: a regular expression, or @FILE with a mangled name on each line.
#pragma once

#include <regex.h>

#include <memory>

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

struct KernelChoice {
  static Result<KernelChoice> read(std::string_view text);

  // Whether the pattern is found anywhere in the name.
  [[nodiscard]] bool matches(const std::string& name) const;

  std::shared_ptr<regex_t> pattern;
  Words names;  // For a pattern, its text alone.
};

}  // namespace cukiln
