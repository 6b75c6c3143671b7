// The CUKILN_* variables. docs/reference.md describes each.
#pragma once

#include <string>

#include "accelerate/workspace.hpp"
#include "base/environment.hpp"
#include "debug/options.hpp"

namespace cukiln {

struct Settings {
  std::string store_folder;
  std::uint64_t store_size = std::uint64_t{10} << 30U;
  std::string log_file;
  bool disabled = false;
  bool verify = false;
  bool debug_builds = false;  // For every compile with -G.
  AccelerationOptions acceleration;
  DebugOptions debug;
  // Values that could not be read. Their defaults stand, since a typing error must not stop a
  // build.
  Words complaints;

  [[nodiscard]] Store store() const { return {store_folder, store_size}; }
};

// Set by `cukiln batch` for its compiles.
constexpr const char* shared_calls_variable = "CUKILN_SHARED_CALLS";

Settings read_settings(const Environment& environment);
// Apart, because they take reading /proc, which a cache hit has no time for.
std::uint64_t snapshot_memory_limit(const Environment& environment);
unsigned job_limit(const Environment& environment);

}  // namespace cukiln
