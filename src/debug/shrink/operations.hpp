// A function's body in the few operations that the analysis of effects knows.
#pragma once

#include <functional>

#include "formats/ptx_module.hpp"

namespace cukiln {

using Register = std::uint32_t;
// Stands for every constant, symbol and special register.
constexpr Register any_constant = 0;
constexpr Register frame_address = 1;

struct Operation {
  enum class Kind : std::uint8_t {
    compute,
    compare,  // Makes a predicate.
    move,     // Adds `offset`.
    global_address,
    load,
    store,
    read_parameter,
    set_result,
    pass_argument,
    take_result,
    call,
    control,
  };
  enum class Space : std::uint8_t { generic, local, other };

  Kind kind = Kind::compute;
  Space space = Space::generic;
  bool is_word = false;  // One 64-bit value, which may be a pointer.
  std::uint32_t statement = 0;
  std::vector<Register> made{};
  std::vector<Register> values{};
  Register address = any_constant;
  Register guard = any_constant;
  std::int64_t offset = 0;
  std::int64_t size = 0;
  std::uint32_t parameter = 0;  // Its own, or the callee's.
  std::uint32_t call = 0;
};

struct CallBlock {
  std::string_view callee;
  std::uint32_t argument_count = 0;
  std::uint32_t operation = 0;
  std::uint32_t open = 0;  // The statements that are its braces.
  std::uint32_t close = 0;
  std::vector<std::uint32_t> passes{};
};

struct Operations {
  std::vector<Operation> list;
  std::vector<CallBlock> calls;
  std::uint32_t register_count = frame_address + 1;
  std::string_view frame_name;
  std::int64_t frame_size = 0;
  std::vector<bool> parameter_address_taken;
  bool has_loop = false;
};

// Nothing if the body has anything else: assembly, barriers, atomics, volatile accesses, calls
// through pointers, variables of its own, and all that a later PTX adds.
std::optional<Operations> read_operations(const PtxFunction& function);

}  // namespace cukiln
