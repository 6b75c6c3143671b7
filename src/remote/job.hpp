// What cukiln asks of cukiln-remote, and its answer. They pass through memory and a pipe, never
// through a command line or a disk.
#pragma once

#include "remote/carried.hpp"
#include "remote/remote_settings.hpp"

namespace cukiln {

// The two programs come from one build. This tells when they do not.
constexpr std::uint32_t job_version = 1;

struct Offer {
  Carried carried{};
  std::string dependencies{};  // Encoded.
  std::vector<Pin> pins{};
  // For a compile's outputs, but not for a template, whose key has all that a path can change.
  bool needs_survey = false;
  bool knows_current_folder = false;
  std::vector<Digest> surveyed_sources{};  // These may be deleted before the upload starts.
  std::vector<Digest> marks{};             // Set once the entry is there.

  static auto fields(auto& self) {
    return std::tie(self.carried, self.dependencies, self.pins, self.needs_survey,
                    self.knows_current_folder, self.surveyed_sources, self.marks);
  }
};

struct Job {
  enum class Verb : std::uint8_t { find, find_marks, upload, probe };

  std::uint32_t version = job_version;
  Verb verb = Verb::probe;
  RemoteSettings settings{};
  std::string store_folder{};
  std::uint64_t store_size = 0;
  std::vector<Digest> keys{};  // One, except for marks.
  Words roots{};
  Words environment{};  // As "NAME=value".
  Words tool_paths{};
  bool to_terminal = false;
  Offer offer{};

  static auto fields(auto& self) {
    return std::tie(self.version, self.verb, self.settings, self.store_folder, self.store_size,
                    self.keys, self.roots, self.environment, self.tool_paths, self.to_terminal,
                    self.offer);
  }
};

struct Answer {
  bool succeeded = false;
  std::string reason{};  // Empty if the server simply has no such entry.
  Carried carried{};
  std::string dependencies{};  // Encoded.
  std::string unrepeatable{};
  std::vector<Digest> marks{};  // Those that are set.

  static auto fields(auto& self) {
    return std::tie(self.succeeded, self.reason, self.carried, self.dependencies, self.unrepeatable,
                    self.marks);
  }
};

}  // namespace cukiln
