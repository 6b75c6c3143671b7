// What one PTX function does that belongs in a tree of calls.
#pragma once

#include "debug/shrink/survey.hpp"

namespace cukiln {

// What a register holds, where that is the same on every path.
struct CodePointer {
  enum class Kind : std::uint8_t { undefined, function, parameter, unknown };
  Kind kind = Kind::undefined;
  std::uint32_t index = 0;
  bool operator==(const CodePointer&) const = default;
};

struct FunctionStep {
  enum class Kind : std::uint8_t { call, pointer_call, external_call, instruction };
  Kind kind = Kind::call;
  PtxLocation location;
  std::string_view text{};  // An opcode, or an external function.
  CodePointer callee{};
  std::vector<CodePointer> arguments{};
};

struct FunctionSteps {
  std::vector<FunctionStep> list;
  std::vector<std::uint32_t> lines;  // Those with code in the function's own file, in order.
};

FunctionSteps read_function_steps(const PtxFunction& function, const Survey& survey);

}  // namespace cukiln
