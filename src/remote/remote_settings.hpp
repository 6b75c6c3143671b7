// The CUKILN_REMOTE* variables. docs/shared-store.md describes each.
#pragma once

#include <string>
#include <tuple>

#include "base/environment.hpp"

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

  [[nodiscard]] bool enabled() const { return !scheme.empty(); }
  // Without credentials, so it may be shown.
  [[nodiscard]] std::string address() const { return scheme + "://" + host + path; }

  static auto fields(auto& self) {
    return std::tie(self.scheme, self.host, self.path, self.user, self.password, self.token,
                    self.team_key, self.team_key_file, self.certificates_file, self.read_only,
                    self.timeout_seconds, self.pause_seconds);
  }
};

// Adds to `complaints` what cannot be read. None of them repeats a value that may be a secret.
RemoteSettings read_remote_settings(const Environment& environment, Words& complaints);

}  // namespace cukiln
