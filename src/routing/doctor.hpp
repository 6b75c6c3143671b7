// Tries each part of cukiln on this machine, for real, and says what it found.
#pragma once

#include <string>
#include <vector>

#include "settings/settings.hpp"

namespace cukiln {

struct Check {
  enum class Result : std::uint8_t { fine, slower, broken };

  Result result = Result::fine;
  std::string subject;
  std::string detail;
};

std::vector<Check> examine(const Environment& environment, const Settings& settings);

}  // namespace cukiln
