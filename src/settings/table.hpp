// Every setting, once. `max_size` is that key in a file, and the variable CUKILN_MAX_SIZE.
#pragma once

#include <span>

#include "settings/settings.hpp"

namespace cukiln {

struct Setting {
  enum class Type : std::uint8_t {
    plain,
    path,       // With ~/ and $VARIABLES. In a file, a relative one starts at the file's folder.
    patterns,   // A list in a file, and ':' between them in a variable.
    secret,     // Never shown, nor passed to another program.
    momentary,  // Never read from a file, where it would be forgotten.
  };

  std::string_view key;
  Type type;
  std::string_view default_value;  // In words if it has a space, and else read as a given one is.
  std::string_view help;
  // An error says what to give instead.
  Result<> (*read)(std::string_view text, Settings& settings);

  [[nodiscard]] std::string variable() const;
};

std::span<const Setting> all_settings();
// Null if there is none.
const Setting* find_setting(std::string_view key);

Result<std::string> expand_path(std::string_view text, const Environment& environment);

}  // namespace cukiln
