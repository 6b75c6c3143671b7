// The bytes of one entry on a server: signed, and bound to the name that they are stored under.
#pragma once

#include <optional>

#include "base/hash.hpp"
#include "base/result.hpp"
#include "settings/remote_settings.hpp"

namespace cukiln {

// Before compression, and so also after it.
constexpr std::size_t largest_shared_entry = std::size_t{256} << 20U;

class Seal {
 public:
  // With an empty key the signature is only a checksum.
  explicit Seal(std::string team_key) : team_key_(std::move(team_key)) {}
  // Fails for a key that is asked for but unusable, so that nothing unsigned is ever accepted.
  static Result<Seal> read(const RemoteSettings& settings);

  // 64 hexadecimal digits. Teams with different keys never meet on one server.
  [[nodiscard]] std::string name_of(const Digest& key) const;
  [[nodiscard]] Result<std::string> close(const Digest& key, std::string_view content) const;
  // Checks the signature before it reads anything else.
  [[nodiscard]] std::optional<std::string> open(const Digest& key, std::string_view bytes) const;

 private:
  std::string team_key_;
};

std::string hmac_sha256(std::string_view key, std::string_view message);

}  // namespace cukiln
