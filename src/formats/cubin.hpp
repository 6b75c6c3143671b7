// What a cubin defines, what its functions need, and which instructions they are made of.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace cukiln {

using Counts = std::map<std::string, long>;

struct CubinOutline {
  std::set<std::string> symbols;            // Functions and variables.
  std::map<std::string, Counts> resources;  // By function: "registers", "stack bytes", ...
  // By function, then by the opcode's number in hexadecimal: NVIDIA publishes no names for them.
  std::map<std::string, Counts> opcodes;
  std::string ptx{};  // The copy that comes with line information.
};

// For sm_70 and later, whose instructions are 128 bits with the opcode in the lowest 12.
Result<CubinOutline> outline_cubin(std::string_view image);

}  // namespace cukiln
