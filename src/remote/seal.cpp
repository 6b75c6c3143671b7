#include "remote/seal.hpp"

#include "base/file.hpp"
#include "store/entry.hpp"

namespace cukiln {
namespace {

// The version is in every name too. Raise it when a structure that is stored, or the meaning of a
// shared key, changes.
constexpr std::string_view sealed_header{"CKLR\1\0\0\0", 8};
constexpr std::size_t signature_size = 32;

}  // namespace

// RFC 2104.
std::string hmac_sha256(std::string_view key, std::string_view message) {
  constexpr std::size_t block_size = 64;
  const auto padded = [&](char mask) {
    std::string block = key.size() > block_size ? sha256(key) : std::string(key);
    block.resize(block_size);
    for (char& c : block) c = static_cast<char>(c ^ mask);
    return block;
  };
  return sha256(padded('\x5c') + sha256(padded('\x36').append(message)));
}

Result<Seal> Seal::read(const RemoteSettings& settings) {
  return Seal(TRY(settings.read_team_key()));
}

std::string Seal::name_of(const Digest& key) const {
  return sha256_hex(hmac_sha256(team_key_, fmt::format("name of {}{}", sealed_header, key.hex())));
}

Result<std::string> Seal::close(const Digest& key, std::string_view content) const {
  if (content.size() > largest_shared_entry)
    return fail("it is larger than {}", format_size(largest_shared_entry));
  const std::string entry = TRY(pack_entry(key, content));
  return std::string(sealed_header) + hmac_sha256(team_key_, entry) + entry;
}

std::optional<std::string> Seal::open(const Digest& key, std::string_view bytes) const {
  if (!bytes.starts_with(sealed_header) || bytes.size() < sealed_header.size() + signature_size)
    return std::nullopt;
  const std::string_view signature = bytes.substr(sealed_header.size(), signature_size);
  const std::string_view entry = bytes.substr(sealed_header.size() + signature_size);
  // Comparing digests of the two takes a time that says nothing of the right signature.
  if (sha256(signature) != sha256(hmac_sha256(team_key_, entry))) return std::nullopt;
  return unpack_entry(key, entry, largest_shared_entry);
}

}  // namespace cukiln
