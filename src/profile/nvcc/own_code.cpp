#include "profile/nvcc/own_code.hpp"

#include <utility>

#include "formats/preprocessed.hpp"

namespace cukiln {

OwnCode read_own_code(std::string_view preprocessed) {
  OwnCode code;
  bool in_header = false;
  for (LineWalker lines(preprocessed); lines.next();) {
    code.file = lines.main_file();
    const bool was_in_header = std::exchange(in_header, lines.depth() > 0);
    if (in_header && !was_in_header) code.inclusions.push_back({0, lines.file(), lines.text()});
    if (was_in_header && !in_header) {
      Inclusion& inclusion = code.inclusions.back();
      inclusion.text = {inclusion.text.data(), lines.text().data()};
      if (lines.file() == code.file && lines.number() > 0) inclusion.line = lines.number() - 1;
    }
    for (const Token& token : in_header ? std::vector<Token>{} : tokenize(lines.text())) {
      if (token.kind == TokenKind::directive) continue;
      code.tokens.push_back(token);
      code.lines.push_back(lines.number());
    }
  }
  return code;
}

}  // namespace cukiln
