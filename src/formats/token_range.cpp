#include "formats/token_range.hpp"

#include "base/text.hpp"

namespace cukiln {
namespace {

// Bounds the search from a '<' that is only a comparison.
constexpr std::size_t longest_template_arguments = 4096;

bool closes_group(const Token& token) { return token == ")" || token == "]" || token == "}"; }

}  // namespace

bool opens_group(const Token& token) { return token == "(" || token == "[" || token == "{"; }

std::size_t after_group(Tokens tokens, std::size_t open) {
  int depth = 0;
  for (std::size_t at = open; at < tokens.size(); ++at) {
    depth += static_cast<int>(opens_group(tokens[at])) - static_cast<int>(closes_group(tokens[at]));
    if (depth == 0) return at + 1;
  }
  return tokens.size() + 1;
}

std::optional<std::size_t> after_angles(Tokens tokens, std::size_t open) {
  if (token_at(tokens, open) != "<") return std::nullopt;
  tokens = tokens.first(std::min(tokens.size(), open + longest_template_arguments));
  int depth = 0;
  for (std::size_t at = open; at < tokens.size();) {
    const Token& token = tokens[at];
    if (token == ";" || closes_group(token)) break;
    depth += static_cast<int>(token == "<") - static_cast<int>(token == ">");
    at = after_token(tokens, at);
    if (depth == 0) return at;
  }
  return std::nullopt;
}

std::vector<Tokens> split_at_commas(Tokens tokens) {
  std::vector<Tokens> parts;
  std::size_t start = 0;
  for (std::size_t at = 0; at < tokens.size();) {
    if (tokens[at] == ",") {
      parts.push_back(tokens.subspan(start, at - start));
      start = ++at;
    } else if (opens_group(tokens[at])) {
      at = after_group(tokens, at);
    } else {
      at = tokens[at].kind == TokenKind::name ? after_angles(tokens, at + 1).value_or(at + 1)
                                              : at + 1;
    }
  }
  if (!tokens.empty()) parts.push_back(tokens.subspan(start));
  return parts;
}

bool has_token(Tokens tokens, std::initializer_list<std::string_view> choices) {
  return std::any_of(tokens.begin(), tokens.end(),
                     [&](const Token& token) { return is_one_of(token.text, choices); });
}

bool has_attribute(Tokens head, std::string_view name) {
  for (std::size_t at = 0; at < head.size(); at = after_token(head, at)) {
    if (head[at] == "__attribute__" && token_at(head, at + 3) == name) return true;
  }
  return false;
}

std::string spell(Tokens tokens) {
  std::string text;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (at > 0 && tokens[at - 1].text.end() != tokens[at].text.begin()) text += ' ';
    text += tokens[at].text;
  }
  return text;
}

}  // namespace cukiln
