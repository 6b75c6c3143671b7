#include "base/hash.hpp"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/identity.hpp"

namespace cukiln {
namespace {

// The first field of every key, in version 1 of the stored formats.
constexpr std::uint64_t key_generation = 1;

}  // namespace

std::string Digest::hex() const { return fmt::format("{:016x}{:016x}", halves[0], halves[1]); }

Digest digest_of(std::string_view data) {
  const XXH128_hash_t hash = XXH3_128bits(data.empty() ? "" : data.data(), data.size());
  return {{hash.high64, hash.low64}};
}

std::optional<Digest> digest_of_file(int descriptor) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  std::string buffer(std::size_t{128} * 1024, '\0');
  for (ssize_t count = 0; (count = read(descriptor, buffer.data(), buffer.size())) != 0;) {
    if (count < 0) return std::nullopt;
    XXH3_128bits_update(&state, buffer.data(), static_cast<std::size_t>(count));
  }
  const XXH128_hash_t hash = XXH3_128bits_digest(&state);
  return Digest{{hash.high64, hash.low64}};
}

KeyBuilder::KeyBuilder(std::string_view purpose, KeyLife life) {
  add(key_generation).add(purpose);
  if (life == KeyLife::this_release) add(own_identity());
}

KeyBuilder& KeyBuilder::add(std::string_view field) { return add(digest_of(field)); }

KeyBuilder& KeyBuilder::add(const Digest& field) {
  return add(field.halves[0]).add(field.halves[1]);
}

KeyBuilder& KeyBuilder::add(std::uint64_t field) {
  fields_.append(reinterpret_cast<const char*>(&field), sizeof field);
  return *this;
}

KeyBuilder& KeyBuilder::add(const Words& fields) {
  add(fields.size());
  for (const std::string& field : fields) add(field);
  return *this;
}

}  // namespace cukiln
