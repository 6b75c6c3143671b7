// What the store remembers of the cost of each family of calls, under one prefix and command.
//
// A family starts out unknown, and its calls stay in the kernel. When a compile is slow, the
// families in it become suspects. The next compile measures each suspect by compiling it apart, and
// it is then either costly, and linked from then on, or cleared.
#pragma once

#include <string>

#include "store/store.hpp"

namespace cukiln {

struct CallCost {
  // Stored by number.
  enum class State : std::uint8_t { unknown = 0, suspect = 1, costly = 2, cleared = 3 };

  State state = State::unknown;
  double compile_seconds = 0;  // Of the compile that made it a suspect.
  std::string reason{};        // Why it was cleared, unless it was for being cheap.
};

class CallCosts {
 public:
  CallCosts(const Store& store, const Digest& snapshot) : store_(store), snapshot_(snapshot) {}

  [[nodiscard]] CallCost of(const std::string& family) const;
  // A cleared family is measured again if it is seen in a far slower compile.
  void suspect(const std::string& family, double compile_seconds) const;
  void convict(const std::string& family) const;
  // Leaves alone a family that was costly with other arguments.
  void clear(const std::string& family, const std::string& reason) const;

  // Holds while the result lives, unless another compile that makes such a call holds it already.
  [[nodiscard]] std::optional<Descriptor> claim_first_sight(const std::string& family) const {
    return store_.try_lock(key_of(family));
  }

 private:
  [[nodiscard]] Digest key_of(const std::string& family) const;
  void set(const std::string& family, const CallCost& cost) const;

  const Store& store_;
  Digest snapshot_;
};

}  // namespace cukiln
