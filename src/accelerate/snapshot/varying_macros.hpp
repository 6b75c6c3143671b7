// Builds give each target a -D of its own, such as its name. Headers that never look at it can be
// read once for all its values.
#pragma once

#include <map>

#include "cache/dependencies.hpp"
#include "store/store.hpp"

namespace cukiln {

// Append it to the prefix for the run with -E -dU.
constexpr std::string_view use_probe = "\n#ifdef cukiln_use_probe\n#endif\ncukiln_use_probe_end\n";

// The store's record of which definitions vary is only a hint. What is stored under key() must
// have passed check_unused(), and depend on the files that it was given.
class VaryingMacros {
 public:
  VaryingMacros() = default;
  // `subject` names the prefix and all around it but the flags.
  VaryingMacros(const Store& store, const Digest& subject, const Words& flags);

  // Those that have had several values, and that the headers are not known to use.
  [[nodiscard]] const Words& names() const { return names_; }
  [[nodiscard]] const Words& other_flags() const { return other_flags_; }
  // The same for all values of names().
  [[nodiscard]] Digest key() const;
  // An earlier compile would have had this key, had it known.
  [[nodiscard]] bool were_just_found() const { return were_just_found_; }

  // `uses` is the output of -E -dU, which also sees names that are pasted together. A macro that
  // fails the check is in later keys.
  Result<> check_unused(const Store& store, std::string_view prefix, std::string_view uses,
                        const Dependencies& headers) const;

 private:
  enum class State : std::uint8_t { constant = 0, varies = 1, used = 2 };
  struct Macro {
    State state = State::constant;
    Digest first_value;
  };

  void save(const Store& store, const std::map<std::string, Macro>& macros) const;

  Digest shape_;
  std::map<std::string, Macro> macros_;
  Words names_;
  Words other_flags_;
  bool were_just_found_ = false;
};

}  // namespace cukiln
