// C++ source, raw or preprocessed, as tokens that point into it.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace cukiln {

enum class TokenKind : std::uint8_t {
  end,
  name,
  number,
  literal,      // A string or a character, with its prefix and suffix.
  punctuation,  // '<' and '>' always stand alone, except in "->", "<=" and "<<".
  directive,    // From '#' to the end of its line, with continuations and comments.
};

struct Token {
  TokenKind kind = TokenKind::end;
  std::string_view text;

  bool operator==(std::string_view other) const { return text == other; }
};

// Accepts any bytes. Comments and a leading byte order mark are skipped.
class CppLexer {
 public:
  explicit CppLexer(std::string_view source);
  Token next();

 private:
  [[nodiscard]] char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }
  bool skip_continuation();
  bool skip_comment();
  void skip_name();
  void skip_number();
  void skip_quoted();
  void skip_raw_string();
  void skip_directive();
  TokenKind skip_token();

  std::string_view source_;
  std::size_t at_ = 0;
  bool at_line_start_ = true;
};

std::vector<Token> tokenize(std::string_view source);

// "include" for "#  include <x>"; the number, for a line marker.
std::string_view directive_name(std::string_view directive);
// What follows that name.
std::string_view directive_operand(std::string_view directive);

}  // namespace cukiln
