#include "formats/preprocessed.hpp"

namespace cukiln {

std::optional<LineMarker> parse_line_marker(std::string_view line) {
  if (!line.starts_with("# ")) return std::nullopt;
  line.remove_prefix(2);
  const std::string_view digits = line.substr(0, line.find(' '));
  const auto number = parse_number<unsigned>(digits);
  if (!number) return std::nullopt;
  line.remove_prefix(digits.size());
  if (line.empty()) return LineMarker{*number, {}, {}};
  const std::size_t close = line.rfind('"');
  if (!line.starts_with(" \"") || close < 2) return std::nullopt;
  return LineMarker{*number, line.substr(2, close - 2), line.substr(close + 1)};
}

std::size_t end_of_runtime_header(std::string_view text) {
  int depth = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const auto marker = parse_line_marker(take_line(rest));
    if (!marker) continue;
    if (marker->enters() && (depth > 0 || marker->file.ends_with("/cuda_runtime.h"))) ++depth;
    if (marker->returns() && depth > 0 && --depth == 0) return text.size() - rest.size();
  }
  return 0;
}

Result<SplitSource> split_preprocessed(std::string_view text) {
  std::string_view rest = text;
  const auto first = parse_line_marker(take_line(rest));
  if (!first || first->file.empty()) return fail("the preprocessor wrote no line markers");
  SplitSource split{fmt::format("# {} \"{}\"\n", first->line, neutral_source), {}, first->file};
  split.prefix.reserve(text.size());

  std::size_t prefix_size = 0;
  int depth = 0;
  bool in_main_file = true;
  unsigned main_line = 1;
  while (!rest.empty()) {
    const std::string_view from_here = rest;
    const std::string_view line = take_line(rest);
    const auto marker = parse_line_marker(line);
    if (marker) {
      depth += static_cast<int>(marker->enters()) - static_cast<int>(marker->returns());
      in_main_file = depth == 0 && marker->file == split.main_file;
    }
    if (!in_main_file) {
      // Code after a #line directive in the main file is the main file's too.
      if (depth == 0 && !marker && !trim(line).empty()) break;
      split.prefix.append(line).push_back('\n');
    } else if (marker) {
      if (marker->returns() || prefix_size == 0) {
        prefix_size = split.prefix.size();
        split.tail = from_here;
      }
      split.prefix += fmt::format("# 1 \"{}\"{}\n", neutral_source, marker->flags);
      main_line = marker->line;
    } else {
      if (line.starts_with("#pragma")) {
        split.prefix += fmt::format("# {} \"{}\"\n{}\n", main_line, neutral_source, line);
      } else if (!trim(line).empty()) {
        break;
      }
      ++main_line;
    }
  }
  if (prefix_size == 0) return fail("the source has no header prefix");
  split.prefix.resize(prefix_size);
  return split;
}

std::string located_lines(std::string_view text) {
  std::string result;
  LineMarker place;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (const auto marker = parse_line_marker(line)) {
      place = *marker;
      continue;
    }
    if (!trim(line).empty()) {
      result += fmt::format("{}:{}:{}:{}\n", place.file, place.line, place.is_system(), line);
    }
    ++place.line;
  }
  return result;
}

}  // namespace cukiln
