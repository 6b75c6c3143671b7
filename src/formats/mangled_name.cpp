#include "formats/mangled_name.hpp"

#include <llvm/Demangle/Demangle.h>

namespace cukiln {

std::optional<std::string> demangle(const std::string& symbol) {
  std::string name = llvm::demangle(symbol);
  if (name == symbol) return std::nullopt;
  return name;
}

std::string leading_name(std::string_view symbol) {
  symbol.remove_prefix(std::min(symbol.size(), symbol.find_first_not_of("_ZNKLRO")));
  Words parts;
  if (symbol.starts_with("St")) {
    parts.emplace_back("std");
    symbol.remove_prefix(2);
  }
  for (;;) {
    const std::size_t digits = symbol.find_first_not_of("0123456789");
    const auto length = parse_number<std::size_t>(symbol.substr(0, digits));
    if (!length || digits > symbol.size() || *length > symbol.size() - digits)
      return join(parts, "::");
    parts.emplace_back(symbol.substr(digits, *length));
    symbol.remove_prefix(digits + *length);
  }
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
