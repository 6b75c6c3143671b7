#include "formats/cpp_lexer.hpp"

#include "base/text.hpp"

namespace cukiln {
namespace {

bool continues_name(char c) {
  return is_name_character(c) || c == '$' || static_cast<unsigned char>(c) >= 0x80;
}

bool is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

std::size_t punctuation_size(std::string_view rest) {
  if (rest.starts_with("...")) return 3;
  if (rest.size() < 2) return 1;
  const char first = rest[0];
  const char second = rest[1];
  const bool doubled =
      first == second && std::string_view(":+-&|<").find(first) != std::string_view::npos;
  const bool with_equals =
      second == '=' && std::string_view("+-*/%^&|<=!").find(first) != std::string_view::npos;
  return doubled || with_equals || (first == '-' && second == '>') ? 2 : 1;
}

}  // namespace

CppLexer::CppLexer(std::string_view source) : source_(source) {
  if (source.starts_with(byte_order_mark)) at_ = byte_order_mark.size();
}

bool CppLexer::skip_continuation() {
  if (peek() != '\\') return false;
  // gcc allows blanks between the backslash and the end of the line.
  const std::size_t end = source_.find_first_not_of(" \t\r", at_ + 1);
  if (end == std::string_view::npos || source_[end] != '\n') return false;
  at_ = end + 1;
  return true;
}

bool CppLexer::skip_comment() {
  if (peek() != '/') return false;
  if (peek(1) == '*') {
    const std::size_t end = source_.find("*/", at_ + 2);
    at_ = end == std::string_view::npos ? source_.size() : end + 2;
    return true;
  }
  if (peek(1) != '/') return false;
  while (at_ < source_.size() && peek() != '\n') {
    if (!skip_continuation()) ++at_;
  }
  return true;
}

void CppLexer::skip_name() {
  while (continues_name(peek())) ++at_;
}

void CppLexer::skip_number() {
  for (char last = '\0';; last = source_[at_++]) {
    const char c = peek();
    const bool sign =
        (c == '+' || c == '-') && std::string_view("eEpP").find(last) != std::string_view::npos;
    if (!continues_name(c) && c != '.' && !sign && (c != '\'' || !continues_name(peek(1)))) return;
  }
}

// An unclosed quote ends with its line.
void CppLexer::skip_quoted() {
  const char quote = source_[at_++];
  while (at_ < source_.size() && peek() != '\n') {
    if (skip_continuation()) continue;
    const char c = source_[at_++];
    if (c == quote) return;
    if (c == '\\' && at_ < source_.size()) ++at_;
  }
}

void CppLexer::skip_raw_string() {
  const std::size_t open = source_.substr(at_, 18).find('(');
  if (open == std::string_view::npos) return skip_quoted();
  const std::string closing = ")" + std::string(source_.substr(at_ + 1, open - 1)) + "\"";
  const std::size_t end = find_text(source_, closing, at_ + open);
  at_ = end == std::string_view::npos ? source_.size() : end + closing.size();
}

void CppLexer::skip_directive() {
  while (at_ < source_.size() && peek() != '\n') {
    if (!skip_continuation() && !skip_comment()) skip_token();
  }
}

TokenKind CppLexer::skip_token() {
  const std::size_t start = at_;
  if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1)))) {
    skip_number();
    return TokenKind::number;
  }
  skip_name();
  const std::string_view name = source_.substr(start, at_ - start);
  if (peek() == '"' && is_one_of(name, {"R", "LR", "uR", "UR", "u8R"})) {
    skip_raw_string();
  } else if ((peek() == '"' || peek() == '\'') && is_one_of(name, {"", "L", "u", "U", "u8"})) {
    skip_quoted();
  } else if (!name.empty()) {
    return TokenKind::name;
  } else {
    at_ += punctuation_size(source_.substr(at_));
    return TokenKind::punctuation;
  }
  skip_name();
  return TokenKind::literal;
}

Token CppLexer::next() {
  while (at_ < source_.size()) {
    if (is_blank(peek())) {
      at_line_start_ = at_line_start_ || peek() == '\n';
      ++at_;
    } else if (!skip_continuation() && !skip_comment()) {
      const std::size_t start = at_;
      TokenKind kind = TokenKind::directive;
      if (at_line_start_ && peek() == '#') {
        skip_directive();
      } else {
        kind = skip_token();
      }
      at_line_start_ = false;
      return {kind, source_.substr(start, at_ - start)};
    }
  }
  return {TokenKind::end, source_.substr(source_.size())};
}

std::vector<Token> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  CppLexer lexer(source);
  for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
    tokens.push_back(token);
  }
  return tokens;
}

std::string_view directive_name(std::string_view directive) {
  return CppLexer(directive.substr(1)).next().text;
}

std::string_view directive_operand(std::string_view directive) {
  return trim({directive_name(directive).end(), directive.end()});
}

}  // namespace cukiln
