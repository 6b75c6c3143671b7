// Where the paths of files stand in preprocessed text, and what the compiler can make of each.
#pragma once

#include <string_view>
#include <tuple>
#include <vector>

#include "base/hash.hpp"

namespace cukiln {

// The views point into the text, and have no quotes.
struct PathUses {
  std::vector<std::string_view> markers;
  // Literals with a '/' that go straight to assert, printf or a standard stream. They reach an
  // output whole or not at all.
  std::vector<std::string_view> printed;
  // The other literals with a '/'. Code may take their size or a hash, and leave no trace of them.
  std::vector<std::string_view> computed_with;
  // Those with a '/', whole.
  std::vector<std::string_view> pragmas;
  // __builtin_FILE and source_location give any caller's path, with no literal to show for it.
  bool asks_for_callers_path = false;
  // typeid(T).name(), of which an optimiser may keep only a piece or a hash.
  bool reads_type_names = false;
};

PathUses find_path_uses(std::string_view preprocessed);

}  // namespace cukiln
