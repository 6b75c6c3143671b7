// The calls that preprocessed source spells out, by their form alone.
#pragma once

#include <map>

#include "base/text.hpp"

namespace cukiln {

struct WrittenStatement {
  std::uint32_t first_line = 0;
  std::uint32_t last_line = 0;
  // Of functions that the source defines. CUDA's own are always inlined, so they are left out.
  std::vector<std::string_view> names{};
};

// By file, as its line markers name it, and in order. Only those with a call or several lines.
using WrittenCalls = std::map<std::string_view, std::vector<WrittenStatement>>;
WrittenCalls read_written_calls(std::string_view preprocessed);

}  // namespace cukiln
