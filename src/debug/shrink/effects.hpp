// What a call to a function can do, and which of its operations that needs.
// docs/debug-builds.md says why the analysis is sound.
#pragma once

#include "debug/shrink/operations.hpp"

namespace cukiln {

// All that a register may hold, anywhere in its function.
struct Value {
  enum class Base : std::uint8_t { undefined, frame, parameter, global, unknown };
  Base base = Base::undefined;
  std::uint32_t parameter = 0;  // Its first eight bytes.
  std::int64_t offset = 0;
  bool operator==(const Value&) const = default;
};

struct Extent {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  [[nodiscard]] bool empty() const { return begin >= end; }
};

struct ParameterUse {
  bool is_used = false;
  Extent reads{};  // Of the memory that it points to.
  Extent writes{};
};

// The default is a function of which nothing is known.
struct Effects {
  bool must_run = true;  // It may also read and write anything.
  bool reads_anywhere = true;
  bool computes = true;  // It does more than move data.
  std::vector<ParameterUse> parameters{};
  Value result{Value::Base::unknown};

  [[nodiscard]] ParameterUse use_of(std::size_t parameter) const {
    return parameter < parameters.size() ? parameters[parameter] : ParameterUse{true};
  }
  // For a function that runs with the operations that it does not need.
  void assume_it_runs_whole();
};

struct Analysis {
  Effects effects;
  std::vector<bool> needed;  // By operation.
};

// `callees` has one for each call.
Analysis analyse(const Operations& operations, const std::vector<const Effects*>& callees);

}  // namespace cukiln
