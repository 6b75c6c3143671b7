// Preprocessor output, and where each of its lines comes from.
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

class LineWalker {
 public:
  explicit LineWalker(std::string_view text) : whole_(text), rest_(text) {}

  // Moves to the next line. False at the end.
  bool next();

  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] std::size_t offset() const { return text_.data() - whole_.data(); }
  [[nodiscard]] std::size_t end_offset() const { return whole_.size() - rest_.size(); }
  // If this line is one.
  [[nodiscard]] const std::optional<LineMarker>& marker() const { return marker_; }
  // For a marker, these three are of the line that follows it.
  [[nodiscard]] std::string_view file() const { return file_; }
  [[nodiscard]] unsigned number() const { return number_; }
  [[nodiscard]] unsigned depth() const { return depth_; }
  // What the first marker names.
  [[nodiscard]] std::string_view main_file() const { return main_file_; }

 private:
  std::string_view whole_;
  std::string_view rest_;
  std::string_view text_;
  std::optional<LineMarker> marker_;
  std::string_view file_;
  std::string_view main_file_;
  unsigned number_ = 0;
  unsigned depth_ = 0;
};

// After the header that nvcc includes before all others; 0 if that is not to be seen.
std::size_t end_of_runtime_header(std::string_view text);

}  // namespace cukiln
