// The CUKILN_REMOTE* variables. docs/shared-store.md describes each.
#pragma once

#include <string>
#include <tuple>

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

struct RemoteSettings {
  std::string scheme;  // "http", "https" or "redis"; empty if there is no shared store.
  std::string host;    // With its port, if one was given.
  std::string path;
  std::string user;
  std::string password;
  std::string token;
  std::string team_key;
  std::string team_key_file;
  std::string certificates_file;
  bool read_only = false;
  double timeout_seconds = 2;
  double pause_seconds = 60;
  // In a job of CI or of a cluster, whose end kills whatever is still running.
  bool uploads_in_foreground = false;

  [[nodiscard]] bool enabled() const { return !scheme.empty(); }
  [[nodiscard]] bool is_signed() const { return !team_key.empty() || !team_key_file.empty(); }
  // No error of these three repeats what may be a secret.
  Result<> read_address(std::string_view url);
  Result<> read_token(std::string_view text);
  // Empty if there is none. Fails for one that is asked for but unusable.
  [[nodiscard]] Result<std::string> read_team_key() const;
  // Without credentials, so it may be shown.
  [[nodiscard]] std::string address() const { return scheme + "://" + host + path; }

  static auto fields(auto& self) {
    return std::tie(self.scheme, self.host, self.path, self.user, self.password, self.token,
                    self.team_key, self.team_key_file, self.certificates_file, self.read_only,
                    self.timeout_seconds, self.pause_seconds);
  }
};

}  // namespace cukiln
