// cutile-rs's disk cache, as of its version 0.3.0: the key, and how an entry is written.
#pragma once

#include "base/environment.hpp"
#include "tile/bytecode.hpp"

namespace cukiln {

constexpr std::uint8_t cutile_opt_level = 3;

struct CutileRequest {
  std::string_view bytecode;
  TileVersion version;
  std::string_view target;
  std::uint8_t opt_level = cutile_opt_level;
  std::string_view fingerprint;

  [[nodiscard]] std::string key() const;
  [[nodiscard]] std::string entry(std::string_view cubin) const;
};

// "" if there is no home.
std::string default_cutile_cache(const Environment& environment);
// Gives the entry's path.
Result<std::string> write_cutile_entry(const std::string& cache, const CutileRequest& request,
                                       std::string_view cubin);

}  // namespace cukiln
