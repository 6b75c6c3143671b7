#include "accelerate/templates/weak_definitions.hpp"

#include "base/text.hpp"
#include "formats/token_range.hpp"

namespace cukiln {
namespace {

// Where `inline` belongs in a declaration's head, if it defines something strong for the device.
std::optional<std::size_t> place_for_inline(Tokens head, bool has_body) {
  std::size_t at = 0;
  while (token_at(head, at) == "template" && token_at(head, at + 2) == ">") at += 3;
  if (has_body && token_at(head, at) == "extern")
    at += token_at(head, at + 1).kind == TokenKind::literal ? 2 : 1;
  while (token_at(head, at) == "[") at = after_group(head, at);
  if (at >= head.size() || !(has_attribute(head, "device") || has_attribute(head, "constant")))
    return std::nullopt;
  bool has_parameters = false;
  for (std::size_t i = at; i < head.size() && head[i] != "=";
       i = opens_group(head[i]) ? after_group(head, i) : i + 1) {
    if (is_one_of(head[i].text, {"template", "inline", "__inline__", "__inline", "static",
                                 "constexpr", "consteval", "extern", "typedef", "using", "struct",
                                 "class", "union", "enum"})) {
      return std::nullopt;
    }
    has_parameters |= head[i] == "(" && token_at(head, i - 1) != "__attribute__";
  }
  if (has_parameters && !has_body) return std::nullopt;
  return at;
}

bool opens_scope(Tokens head) {
  return has_token(head.first(std::min<std::size_t>(2, head.size())), {"namespace"}) ||
         (head.size() == 2 && head[0] == "extern");
}

}  // namespace

std::string with_weak_definitions(std::string_view prefix) {
  std::vector<Token> all = tokenize(prefix);
  std::erase_if(all, [](const Token& token) { return token.kind == TokenKind::directive; });
  const Tokens tokens = all;
  std::string result;
  for (std::size_t start = 0, at = 0; at < tokens.size();) {
    const Token& token = tokens[at];
    if (token != ";" && token != "{" && token != "}") {
      at = opens_group(token) ? after_group(tokens, at) : at + 1;
      continue;
    }
    const Tokens head = tokens.subspan(start, at - start);
    const bool has_body = token == "{" && !opens_scope(head);
    if (const auto place = place_for_inline(head, has_body)) {
      result.append(prefix.begin(), head[*place].text.begin()).append("inline ");
      prefix = {head[*place].text.begin(), prefix.end()};
    }
    start = at = has_body ? after_group(tokens, at) : at + 1;
  }
  return result.append(prefix);
}

}  // namespace cukiln
