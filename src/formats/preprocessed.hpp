// Preprocessor output: its line markers, and its division into headers and the user's own code.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

// # 12 "file" 1 3
struct LineMarker {
  unsigned line = 0;
  std::string_view file;   // As written, without the quotes; empty in "# 12".
  std::string_view flags;  // With their leading space.

  [[nodiscard]] bool enters() const { return flags.starts_with(" 1"); }
  [[nodiscard]] bool returns() const { return flags.starts_with(" 2"); }
  [[nodiscard]] bool is_system() const { return contains(flags, " 3"); }
};

std::optional<LineMarker> parse_line_marker(std::string_view line);

// After the header that nvcc includes before all others; 0 if that is not to be seen.
std::size_t end_of_runtime_header(std::string_view text);

// The name that a split prefix gives to the main file.
constexpr std::string_view neutral_source = "cukiln_neutral_source.cu";

struct SplitSource {
  // Up to the end of the last header that precedes the main file's first code. It is the same
  // text whatever the main file's name, comments and blank lines are.
  std::string prefix;
  // The rest, unchanged. It starts with the marker that returns to the main file.
  std::string_view tail;
  std::string_view main_file;
};

Result<SplitSource> split_preprocessed(std::string_view text);

// Each non-blank line after its file, line number and system flag: all that a front end takes from
// the text, free of how the preprocessor chose between blank lines and markers.
std::string located_lines(std::string_view text);

}  // namespace cukiln
