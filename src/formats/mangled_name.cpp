#include "formats/mangled_name.hpp"

#include <llvm/Demangle/Demangle.h>

namespace cukiln {

std::optional<std::string> demangle(const std::string& symbol) {
  std::string name = llvm::demangle(symbol);
  if (name == symbol) return std::nullopt;
  return name;
}

std::optional<Words> template_arguments(std::string_view name) {
  const std::size_t open = name.find('<');
  if (open == std::string_view::npos) return std::nullopt;
  Words arguments;
  int depth = 0;
  std::size_t start = open + 1;
  for (std::size_t at = start; at < name.size(); ++at) {
    const char c = name[at];
    if (depth == 0 && (c == ',' || c == '>')) {
      const std::string_view argument = trim(name.substr(start, at - start));
      if (!argument.empty()) arguments.emplace_back(argument);
      if (c == '>') return arguments;
      start = at + 1;
    } else if (c == '<' || c == '(' || c == '[' || c == '{') {
      ++depth;
    } else if (c == '>' || c == ')' || c == ']' || c == '}') {
      --depth;
    }
  }
  return std::nullopt;
}

}  // namespace cukiln
