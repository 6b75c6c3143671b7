// 128-bit digests (XXH3) of content and of keys.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/sha256.hpp"
#include "base/text.hpp"

namespace cukiln {

struct Digest {
  std::array<std::uint64_t, 2> halves{};

  [[nodiscard]] std::string hex() const;
  auto operator<=>(const Digest&) const = default;
};

Digest digest_of(std::string_view data);
// The same for what is left to read from a descriptor, in fixed memory.
std::optional<Digest> digest_of_file(int descriptor);

enum class KeyLife : bool {
  this_release,  // It holds cukiln's identity, so no other release finds what is stored under it.
  lasting,       // For names that users keep, and keys that are derived from another.
};

// Derives a key from a sequence of fields. Different sequences give different keys, however their
// text is divided, and so do different purposes.
class KeyBuilder {
 public:
  explicit KeyBuilder(std::string_view purpose, KeyLife life = KeyLife::this_release);

  KeyBuilder& add(std::string_view field);
  KeyBuilder& add(const Digest& field);
  KeyBuilder& add(std::uint64_t field);
  KeyBuilder& add(const Words& fields);
  [[nodiscard]] Digest key() const { return digest_of(fields_); }
  // The form that users see: 64 hexadecimal digits.
  [[nodiscard]] std::string public_key() const { return sha256_hex(fields_); }

 private:
  std::string fields_;
};

}  // namespace cukiln
