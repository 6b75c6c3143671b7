// Keeps calls as calls: even with -G, cicc inlines what is marked always_inline.
#pragma once

#include <string>

namespace cukiln {

// Blanks that attribute in preprocessed text. CUDA's own intrinsics, which come before the user's
// first line, keep it.
void remove_forced_inlining(std::string& preprocessed);

// Whether it has a definition such as "template struct S<int>;".
bool has_explicit_instantiation(std::string_view preprocessed);

}  // namespace cukiln
