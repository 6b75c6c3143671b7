#include "accelerate/templates/header_index.hpp"

#include "base/codec.hpp"
#include "base/text.hpp"
#include "formats/token_range.hpp"

namespace cukiln {
namespace {

// The name before the parameters of the declaration that starts at `at`, if it is a function's.
std::optional<std::size_t> function_name(Tokens tokens, std::size_t at) {
  while (at < tokens.size() && !is_one_of(tokens[at].text, {";", "{", "="})) {
    if (opens_group(tokens[at])) {
      at = after_group(tokens, at);
    } else if (token_at(tokens, at + 1) == "(" && tokens[at].kind == TokenKind::name &&
               !is_one_of(tokens[at].text,
                          {"__attribute__", "decltype", "alignas", "requires", "noexcept"})) {
      return at;
    } else {
      at = after_angles(tokens, at).value_or(at + 1);
    }
  }
  return std::nullopt;
}

bool is_unqualified_call(Tokens tokens, std::size_t at) {
  if (token_at(tokens, after_angles(tokens, at + 1).value_or(at + 1)) != "(") return false;
  const Token before = token_at(tokens, at - 1);
  if (before == "::") {  // "::f(x)" looks in the global namespace.
    const Token scope = token_at(tokens, at - 2);
    return scope == "return" || (scope.kind != TokenKind::name && scope != ">");
  }
  // After any other name it is a declaration.
  if (before.kind == TokenKind::name) {
    return is_one_of(before.text, {"return", "else", "do", "throw", "case", "sizeof", "requires",
                                   "not", "and", "or"});
  }
  return before != "." && before != "->";
}

// Friends that return `auto`: those that a class only declares, and those that one defines.
struct AutoFriends {
  HeaderIndex::Names declared;
  HeaderIndex::Names defined;

  void add(Tokens tokens, std::size_t at) {
    const auto name = function_name(tokens, at);
    if (!name || tokens[*name - 1] == "operator" ||
        !has_token(tokens.subspan(at, *name - at), {"auto"}))
      return;
    std::size_t end = after_group(tokens, *name + 1);
    if (token_at(tokens, end) == "noexcept") ++end;
    (token_at(tokens, end) == ";" ? declared : defined).emplace(tokens[*name].text);
  }

  [[nodiscard]] bool overlap() const {
    return std::any_of(declared.begin(), declared.end(),
                       [&](const std::string& name) { return defined.contains(name); });
  }
};

}  // namespace

HeaderIndex index_headers(std::string_view prefix) {
  HeaderIndex index;
  std::vector<Token> tokens = tokenize(prefix);
  std::erase_if(tokens, [&](const Token& token) {
    if (token.kind != TokenKind::directive) return false;
    index.has_packed_types |= directive_operand(token.text).starts_with("pack");
    return true;
  });
  AutoFriends friends;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    if (token.kind != TokenKind::name) continue;
    if (token == "template") {
      const auto declaration = after_angles(tokens, at + 1);
      const auto name = declaration ? function_name(tokens, *declaration) : std::nullopt;
      if (name) index.function_templates.emplace(tokens[*name].text);
    } else if (token == "friend") {
      friends.add(tokens, at);
    } else if (token == "__attribute__" || (token == "gnu" && token_at(tokens, at + 1) == "::")) {
      const std::size_t end =
          std::min(tokens.size(), std::max(at + 3, after_group(tokens, at + 1)));
      index.has_packed_types |=
          has_token(Tokens(tokens).subspan(at, end - at), {"packed", "__packed__"});
    } else if (!index.unqualified_calls.contains(token.text) && is_unqualified_call(tokens, at)) {
      index.unqualified_calls.emplace(token.text);
    }
  }
  index.has_friend_injection = friends.overlap();
  return index;
}

std::string HeaderIndex::encode() const {
  Encoder encoder;
  for (const Names* names : {&function_templates, &unqualified_calls}) {
    encoder.put_text(join({names->begin(), names->end()}, " "));
  }
  return encoder.put<std::uint8_t>(has_packed_types ? 1 : 0)
      .put<std::uint8_t>(has_friend_injection ? 1 : 0)
      .bytes();
}

std::optional<HeaderIndex> HeaderIndex::decode(std::string_view bytes) {
  HeaderIndex index;
  Decoder decoder(bytes);
  for (Names* names : {&index.function_templates, &index.unqualified_calls}) {
    const Words words = split(decoder.get_text(), ' ');
    names->insert(words.begin(), words.end());
  }
  index.has_packed_types = decoder.get<std::uint8_t>() != 0;
  index.has_friend_injection = decoder.get<std::uint8_t>() != 0;
  if (!decoder.ok()) return std::nullopt;
  return index;
}

}  // namespace cukiln
