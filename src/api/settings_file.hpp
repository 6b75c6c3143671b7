// The TOML files that give the CUKILN_* variables their defaults: `max_size` is CUKILN_MAX_SIZE.
#pragma once

#include "base/environment.hpp"

namespace cukiln {

// Names the only file to read.
constexpr const char* settings_file_variable = "CUKILN_SETTINGS";

struct FileSettings {
  Environment variables;
  // What could not be read, and was left out: a typing error must not stop a build.
  Words complaints;
  // That may include the team key, or the read-only mode.
  bool lacks_remote_setting = false;
};

// `path` is absolute, and relative paths in the text start from its folder.
FileSettings parse_settings(std::string_view text, const std::string& path,
                            const std::string& home);

bool holds_a_secret(std::string_view variable);

// The variables that this process's files give and its environment lacks.
FileSettings read_settings_files();

}  // namespace cukiln
