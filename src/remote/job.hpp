// What cukiln asks of cukiln-remote, and its answer. They pass through memory and a pipe, never
// through a command line or a disk.
#pragma once

#include "remote/carried.hpp"
#include "settings/remote_settings.hpp"

namespace cukiln {

// The two programs come from one build. This tells when they do not.
inline Digest job_version() { return KeyBuilder("job").key(); }

struct SharedKernel {
  Digest key;
  std::string ptx{};
  static auto fields(auto& self) { return std::tie(self.key, self.ptx); }
};

struct Offer {
  Carried carried{};
  std::string dependencies{};  // Encoded.
  std::vector<Pin> pins{};
  bool knows_current_folder = false;
  std::vector<Digest> surveyed_sources{};  // These may be deleted before the upload starts.
  // With these, a job is about them alone, and a lookup has their keys here.
  std::vector<SharedKernel> kernels{};

  static auto fields(auto& self) {
    return std::tie(self.carried, self.dependencies, self.pins, self.knows_current_folder,
                    self.surveyed_sources, self.kernels);
  }
};

struct Job {
  enum class Verb : std::uint8_t { find, upload, probe };

  Digest version = job_version();
  Verb verb = Verb::probe;
  RemoteSettings settings{};
  std::string store_folder{};
  std::uint64_t store_size = 0;
  Digest key{};
  Words roots{};
  Words environment{};  // As "NAME=value".
  Words tool_paths{};
  bool to_terminal = false;
  Offer offer{};

  static auto fields(auto& self) {
    return std::tie(self.version, self.verb, self.settings, self.store_folder, self.store_size,
                    self.key, self.roots, self.environment, self.tool_paths, self.to_terminal,
                    self.offer);
  }
};

struct Answer {
  bool succeeded = false;
  bool is_absent = false;  // The server has nothing under the key.
  std::string reason{};
  Carried carried{};
  std::string dependencies{};  // Encoded.
  std::string unrepeatable{};
  std::vector<SharedKernel> kernels{};

  static auto fields(auto& self) {
    return std::tie(self.succeeded, self.is_absent, self.reason, self.carried, self.dependencies,
                    self.unrepeatable, self.kernels);
  }
};

}  // namespace cukiln
