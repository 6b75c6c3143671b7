// `cukiln tile`, `cukiln key`, `cukiln export`, `cukiln import`, and standing in for tileiras.
#pragma once

#include "settings/settings.hpp"

namespace cukiln {

struct TileCommand {
  Words files;
  Words targets;
  int opt_level = 3;
  std::string output;
  std::string cache;
  bool with_lines = false;
};

int print_tile(const TileCommand& command);
int compile_tile(const TileCommand& command, const Settings& settings);
int warm_cutile_cache(const TileCommand& command, const Settings& settings);
int print_tile_key(const TileCommand& command, const Settings& settings);
int print_result_key(const Words& command, const Settings& settings);
int export_kernels(const std::string& path, const Words& keys, const Settings& settings);
int import_kernels(const std::string& path, const Settings& settings);

}  // namespace cukiln
