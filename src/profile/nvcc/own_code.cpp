#include "profile/nvcc/own_code.hpp"

#include "formats/preprocessed.hpp"

namespace cukiln {

OwnCode read_own_code(std::string_view preprocessed) {
  OwnCode code;
  std::size_t depth = 0;
  unsigned number = 0;
  while (!preprocessed.empty()) {
    const std::string_view line = take_line(preprocessed);
    const auto marker = parse_line_marker(line);
    if (!marker) {
      for (const Token& token : depth == 0 ? tokenize(line) : std::vector<Token>{}) {
        if (token.kind == TokenKind::directive) continue;
        code.tokens.push_back(token);
        code.lines.push_back(number);
      }
      ++number;
      continue;
    }
    if (code.file.empty()) code.file = marker->file;
    number = marker->line;
    if (marker->enters() && depth++ == 0) code.inclusions.push_back({0, marker->file, line});
    if (marker->returns() && depth > 0 && --depth == 0) {
      Inclusion& inclusion = code.inclusions.back();
      inclusion.text = {inclusion.text.data(), line.data()};
      if (marker->file == code.file && number > 0) inclusion.line = number - 1;
    }
  }
  return code;
}

}  // namespace cukiln
