// Makes one PTX module of those of a file's units, as the compiler would have written it.
#pragma once

#include <map>
#include <vector>

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

struct JoinedPtx {
  std::string text;
  // Sets of units that define one name in different ways, or whose order only the compiler knows.
  // If there are any, there is no text, and each set must be compiled as one.
  std::vector<std::vector<std::size_t>> conflicts;
};

// `places` gives the order of the file's functions and variables. Other names follow them.
Result<JoinedPtx> join_ptx(const Words& units,
                           const std::map<std::string, std::size_t, std::less<>>& places);

}  // namespace cukiln
