#pragma once

#include <string_view>

namespace cukiln {

// A digest of cukiln's own sources: equal for two builds of one release, and new after any fix.
std::string_view own_identity();

}  // namespace cukiln
