// Itanium C++ names, through LLVM's demangler: libstdc++'s gives up at 1,024 characters.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace cukiln {

std::optional<std::string> demangle(const std::string& symbol);

// The qualified name that a symbol starts with, up to its first template arguments. Unlike
// demangling, it takes no longer for a longer symbol.
std::string leading_name(std::string_view symbol);

// Whether template arguments follow that name. False for some instances, such as local classes'.
bool is_template_instance(std::string_view symbol);

struct FunctionName {
  std::string qualified;  // With its template arguments, and without its parameters.
  std::string base;       // "f" for "ns::Class<int>::f<3>".
};
// The symbol itself, twice, if it is no C++ function's. `base` alone is much quicker.
FunctionName function_name(const std::string& symbol, bool base_alone = false);

// The arguments of the first template in a demangled name: {"a", "b<c, d>"} for "f<a, b<c, d>>(e)".
std::optional<Words> template_arguments(std::string_view name);

}  // namespace cukiln
