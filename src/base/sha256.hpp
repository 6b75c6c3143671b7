// SHA-256, for keys that other programs derive too. The store's own keys are in hash.hpp.
#pragma once

#include <string>
#include <string_view>

namespace cukiln {

std::string sha256(std::string_view data);  // 32 bytes
std::string sha256_hex(std::string_view data);

}  // namespace cukiln
