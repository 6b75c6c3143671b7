// Some of a module's globals, written as a module of their own. Everything is numbered by its first
// use, so the bytes do not depend on the rest of the module. They are both what is compiled and its
// key: nothing can change a part's code and leave the key.
#pragma once

#include "kernels/ir_module.hpp"

namespace cukiln::ir {

// Strings are numbered through the file. In a part they are this and a number of the part's own.
constexpr std::string_view literal_stem = "cukiln_literal_";

struct Part {
  std::string bytes;
  std::vector<std::uint32_t> literals;  // The global behind each of those numbers.
};

// `members` are in order, and hold all that they use. Functions among `hollow`, which is in order
// too, just return. Names get neutral_module_id() in the place of `module_id`.
Result<Part> write_part(const Module& module, std::span<const std::uint32_t> members,
                        std::span<const std::uint32_t> hollow, std::string_view module_id);

}  // namespace cukiln::ir
