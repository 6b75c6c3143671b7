// The container of Tile IR bytecode: its version, its sections and its entries. Operations are left
// to NVIDIA's tools.
#pragma once

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

struct TileVersion {
  std::uint8_t major = 0;
  std::uint8_t minor = 0;
  std::uint16_t tag = 0;
  auto operator<=>(const TileVersion&) const = default;  // NOLINT(modernize-use-nullptr)
};

bool has_tile_magic(std::string_view bytes);
// Also checks that the sections are whole.
Result<TileVersion> read_tile_version(std::string_view bytecode);
// The symbols of the kernels.
Result<Words> read_tile_entries(std::string_view bytecode);

}  // namespace cukiln
