// When a tool reached each line of preprocessed text, and what that says of headers and lines.
#pragma once

#include <string>

#include "timeline/timeline.hpp"

namespace cukiln {

class SourceClock {
 public:
  // `times` has one for each line that was reached, and then perhaps one for the text's end.
  SourceClock(std::string_view text, std::vector<Nanoseconds> times);

  // From the size that a growing output had at several times.
  static SourceClock from_sizes(std::string_view text,
                                const std::vector<std::pair<Nanoseconds, std::size_t>>& sizes);

  // A span for the main file, and nested ones for its headers. What was still open ends at `end`.
  void add_header_spans(Nanoseconds end, bool sampled, TextTable& texts,
                        std::vector<Span>& spans) const;

  [[nodiscard]] std::optional<Nanoseconds> end_of_text() const;
  [[nodiscard]] std::optional<Nanoseconds> end_of_last_header() const;
  // The main file's line that was being read; 0 in a header and after the end.
  [[nodiscard]] unsigned own_line_at(Nanoseconds time) const;

 private:
  struct Change {
    Nanoseconds time;
    std::string_view entered;  // Empty for a return.
  };

  std::string_view main_file_;
  std::vector<Nanoseconds> times_;
  std::vector<unsigned> own_lines_;
  std::vector<Change> changes_;
};

}  // namespace cukiln
