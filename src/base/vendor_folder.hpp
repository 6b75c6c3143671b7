// Where projects keep other people's code.
#pragma once

#include "base/text.hpp"

namespace cukiln {

inline bool is_vendor_folder(std::string_view name) {
  return is_one_of(name, {"third_party", "third-party", "thirdparty", "3rdparty", "external",
                          "extern", "vendor", "_deps", "site-packages", "dist-packages"});
}

}  // namespace cukiln
