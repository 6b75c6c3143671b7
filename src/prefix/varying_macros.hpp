// Builds give each target a -D of its own, such as its name. Headers that never have its name in
// them can be read once for all its values.
#pragma once

#include "store/store.hpp"

namespace cukiln {

// The store's record of which definitions vary is only a hint. What is kept under key() must have
// been made without names(), by a compiler that then had met none of them.
class VaryingMacros {
 public:
  // `subject` names the prefix and all around it but the flags.
  VaryingMacros(const Store& store, const Digest& subject, const Words& flags);

  // Those that have had several values, and that the headers are not known to use.
  [[nodiscard]] const Words& names() const { return names_; }
  // Those as #define lines.
  [[nodiscard]] const std::string& definitions() const { return definitions_; }
  [[nodiscard]] const Words& other_flags() const { return other_flags_; }
  // The same for all values of names().
  [[nodiscard]] Digest key() const;
  // The same for all values of any macro.
  [[nodiscard]] const Digest& shape() const { return shape_; }

  // From now on these macros are in the key. Declines, unless there are none.
  static Result<> exclude(const Store& store, const Digest& shape, const Words& used);

 private:
  Digest shape_;
  Words names_;
  std::string definitions_;
  Words other_flags_;
};

}  // namespace cukiln
