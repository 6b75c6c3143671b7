#include "formats/mangled_name.hpp"

#include <llvm/Demangle/Demangle.h>

#include <memory>

namespace cukiln {

namespace {

// Leaves `symbol` with what follows the name.
Words take_leading_name(std::string_view& symbol) {
  symbol.remove_prefix(std::min(symbol.size(), symbol.find_first_not_of("_ZNKLRO")));
  Words parts;
  if (symbol.starts_with("St")) {
    parts.emplace_back("std");
    symbol.remove_prefix(2);
  }
  for (;;) {
    const std::size_t digits = symbol.find_first_not_of("0123456789");
    const auto length = parse_number<std::size_t>(symbol.substr(0, digits));
    if (!length || digits > symbol.size() || *length > symbol.size() - digits) return parts;
    parts.emplace_back(symbol.substr(digits, *length));
    symbol.remove_prefix(digits + *length);
  }
}

std::string take_text(char* allocated, const std::string& otherwise) {
  const std::unique_ptr<char, decltype(&std::free)> owner(allocated, std::free);
  return allocated == nullptr || *allocated == '\0' ? otherwise : allocated;
}

}  // namespace

std::optional<std::string> demangle(const std::string& symbol) {
  std::string name = llvm::demangle(symbol);
  if (name == symbol) return std::nullopt;
  return name;
}

std::string leading_name(std::string_view symbol) { return join(take_leading_name(symbol), "::"); }

bool is_template_instance(std::string_view symbol) {
  if (!symbol.starts_with("_Z")) return false;
  const bool is_nested = symbol.starts_with("_ZN");
  const std::size_t names = take_leading_name(symbol).size();
  // After a name that is not nested come the parameters' types.
  const bool is_operator =
      (is_nested || names == 0) && symbol.size() > 2 &&
      (std::islower(static_cast<unsigned char>(symbol[0])) != 0 || symbol[0] == 'C');
  return symbol.substr(is_operator ? 2 : 0).starts_with('I') && (is_nested || names <= 1);
}

FunctionName function_name(const std::string& symbol, bool base_alone) {
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str()) || !demangler.isFunction()) return {symbol, symbol};
  return {base_alone ? "" : take_text(demangler.getFunctionName(nullptr, nullptr), symbol),
          take_text(demangler.getFunctionBaseName(nullptr, nullptr), symbol)};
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
