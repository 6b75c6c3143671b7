// The bytes of one entry: a header, then a zstd frame.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/hash.hpp"
#include "base/result.hpp"

namespace cukiln {

Result<std::string> pack_entry(const Digest& key, std::string_view content);
// Nothing unless the bytes are whole, of a known version, and were packed for this key.
std::optional<std::string> unpack_entry(const Digest& key, std::string_view bytes,
                                        std::uint64_t largest = UINT64_MAX);

}  // namespace cukiln
