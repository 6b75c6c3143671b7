// The TOML files that give the settings their defaults.
#pragma once

#include "settings/settings.hpp"

namespace cukiln {

// Names the only file to read.
constexpr const char* settings_file_variable = "CUKILN_SETTINGS";

struct FileSettings {
  GivenValues values;
  // What could not be read, and was left out.
  Words complaints;
  // That may include the team key, or the read-only mode.
  bool lacks_remote_setting = false;
};

// `path` is absolute, and relative paths in the text start from its folder.
FileSettings parse_settings(std::string_view text, const std::string& path,
                            const Environment& environment);
FileSettings read_settings_files(const Environment& environment);

}  // namespace cukiln
