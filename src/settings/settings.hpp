// What the CUKILN_* variables and the settings files say. table.cpp has a row for each setting.
#pragma once

#include <map>

#include "base/environment.hpp"
#include "settings/debug_options.hpp"
#include "settings/kernel_choice.hpp"
#include "settings/remote_settings.hpp"
#include "store/store.hpp"

namespace cukiln {

struct GivenValue {
  std::string text;
  std::string origin;  // A file and its line, or a variable.
  bool is_from_file = false;
};
using GivenValues = std::map<std::string, GivenValue, std::less<>>;  // By key.

struct Settings {
  std::string store_folder;
  std::uint64_t store_size = 0;
  std::string log_file;
  bool disabled = false;
  bool verify = false;
  bool exact = false;
  std::optional<KernelChoice> kernels;
  bool debug_builds = false;  // For every compile with -G.
  unsigned jobs = 0;
  std::optional<std::uint64_t> snapshot_memory;
  std::uint32_t snapshot_idle_seconds = 0;
  double template_seconds = 0;
  RemoteSettings remote;
  DebugOptions debug;

  bool to_terminal = false;
  std::string program;  // cukiln's, for work in other processes. Empty if there is none.

  GivenValues given;
  // Values that could not be read. Their defaults stand, since a typing error must not stop a
  // build.
  Words complaints;

  [[nodiscard]] Store store() const { return {store_folder, store_size}; }
  // Their defaults take reading /proc, which a cache hit has no time for.
  [[nodiscard]] std::uint64_t snapshot_memory_limit() const;
  [[nodiscard]] unsigned job_limit() const;
  // What the files gave, but for their secrets: a program may log its environment.
  [[nodiscard]] Environment variables_from_files() const;
};

// From the variables, and the files that they lead to.
Settings read_settings(const Environment& environment);
// For a program that needs none, and may outlive the compile or print its variables.
Environment without_secrets(Environment environment);

}  // namespace cukiln
