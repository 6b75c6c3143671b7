#include "debug/inlining.hpp"

#include "formats/cpp_lexer.hpp"
#include "formats/preprocessed.hpp"

namespace cukiln {
void remove_forced_inlining(std::string& preprocessed) {
  CppLexer lexer(std::string_view(preprocessed).substr(end_of_runtime_header(preprocessed)));
  const auto blank = [&](const Token& first, const Token& last) {
    const char* const start = preprocessed.data();
    std::replace_if(
        preprocessed.begin() + (first.text.data() - start),
        preprocessed.begin() + (last.text.data() + last.text.size() - start),
        [](char c) { return c != '\n'; }, ' ');
  };
  int depth = -1;  // Of parentheses, in an __attribute__; -1 outside.
  Token before;
  Token previous;
  for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
    if (token == "__attribute__" || token == "__attribute") depth = 0;
    if (depth >= 0 && token == "(") ++depth;
    if (depth > 0 && token == ")" && --depth == 0) depth = -1;
    if (token == "always_inline" || token == "__always_inline__") {
      if (depth == 2) blank(token, token);
      if (previous == "::" && is_one_of(before.text, {"gnu", "__gnu__"})) blank(before, token);
    }
    before = std::exchange(previous, token);
  }
}

bool has_explicit_instantiation(std::string_view preprocessed) {
  CppLexer lexer(preprocessed);
  Token before;
  Token previous;
  for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
    if (token.kind == TokenKind::directive) continue;
    if (previous == "template" && token != "<" &&
        !is_one_of(before.text, {"extern", ".", "->", "::"}))
      return true;
    before = std::exchange(previous, token);
  }
  return false;
}

}  // namespace cukiln
