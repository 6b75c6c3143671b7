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

bool LineWalker::next() {
  if (rest_.empty()) return false;
  if (!marker_) ++number_;
  text_ = take_line(rest_);
  marker_ = parse_line_marker(text_);
  if (!marker_) return true;
  number_ = marker_->line;
  if (!marker_->file.empty()) file_ = marker_->file;
  if (main_file_.empty()) main_file_ = file_;
  if (marker_->enters()) ++depth_;
  if (marker_->returns() && depth_ > 0) --depth_;
  return true;
}

std::size_t end_of_runtime_header(std::string_view text) {
  unsigned its_depth = 0;
  for (LineWalker lines(text); lines.next();) {
    if (lines.depth() < its_depth) return lines.end_offset();
    if (its_depth == 0 && lines.file().ends_with("/cuda_runtime.h")) its_depth = lines.depth();
  }
  return 0;
}

}  // namespace cukiln
