// The outline of a PTX module as NVVM prints it: one declaration or instruction a line.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace cukiln {

struct PtxSymbol {
  enum class Kind { kernel, function, variable };

  Kind kind = Kind::variable;
  std::string_view name;
  bool is_extern = false;
  std::string_view line;  // The line that declares it.
};

// The module-level declarations and definitions, in order.
std::vector<PtxSymbol> ptx_symbols(std::string_view ptx);

// How often each opcode occurs, by function.
std::map<std::string, std::map<std::string, long>> ptx_opcode_counts(std::string_view ptx);

// Line information names inlined functions in .debug_str, as rows of decimal bytes. Replaces each
// name that contains `wanted` by `change(name)`, and lays its rows out as NVVM would have.
Result<std::string> change_debug_strings(
    std::string_view ptx, std::string_view wanted,
    const std::function<Result<std::string>(std::string_view)>& change);

}  // namespace cukiln
