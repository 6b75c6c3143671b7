// Keeps calls as calls: even with -G, cicc inlines what is marked always_inline.
#pragma once

#include <set>

#include "formats/ptx_module.hpp"

namespace cukiln {

using NameSet = std::set<std::string, std::less<>>;

// What the linker must still be able to do. The names are unqualified, and may be too many.
struct Linkage {
  bool is_relocatable = false;
  // Other modules may count on this one for a template that they only declare.
  bool has_explicit_instantiations = false;
  NameSet always_inlined{};
  NameSet declared_weak{};
};
Linkage read_linkage(std::string_view preprocessed, bool is_relocatable);
bool has_function(const NameSet& names, std::string_view symbol);

// Blanks that attribute in preprocessed text. It stays on CUDA's own intrinsics, which come before
// the user's first line, and on functions whose assembly uses the carry flag.
void remove_forced_inlining(std::string& preprocessed);

// Fails if assembly counts on being inlined: a call keeps no carry flag, and changes what `ret`
// does.
Result<> check_calls_can_stay(const PtxModule& module);

}  // namespace cukiln
