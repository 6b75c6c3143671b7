#include "accelerate/templates/call_sites.hpp"

#include <map>

namespace cukiln {
namespace {

bool is_assignment(const Token& token) {
  return token.kind == TokenKind::punctuation && token.text.ends_with('=') &&
         !is_one_of(token.text, {"==", "!=", "<="});
}

// Reads `a::b<c>::f<d>(e)` at the start of `tokens`.
std::optional<CallSite> read_call(Tokens tokens) {
  CallSite site;
  std::size_t at = token_at(tokens, 0) == "::" ? 1 : 0;
  std::size_t scope_end = 0;
  std::size_t name = 0;
  for (;; ++at) {
    if (token_at(tokens, at) == "template") ++at;
    name = at++;
    if (token_at(tokens, name).kind != TokenKind::name) return std::nullopt;
    at = after_angles(tokens, at).value_or(at);
    if (token_at(tokens, at) != "::") break;
    scope_end = at;
  }
  if (token_at(tokens, at) != "(") return std::nullopt;
  const std::size_t end = after_group(tokens, at);
  if (token_at(tokens, end) != ";") return std::nullopt;
  site.callee = tokens.first(at);
  site.call = tokens.first(end);
  site.scope = tokens.first(scope_end);
  site.function = tokens[name].text;
  site.has_angles = at > name + 1;
  if (site.has_angles)
    site.template_arguments = split_at_commas(tokens.subspan(name + 2, at - name - 3));
  site.arguments = split_at_commas(tokens.subspan(at + 1, end - at - 2));
  return site;
}

// A forwarded argument is read when the real call is made, after all the others were evaluated.
bool order_could_matter(const CallSite& site) {
  for (const Tokens argument : site.arguments) {
    for (std::size_t at = 0; at < argument.size(); ++at) {
      const bool compares = argument[at] == "=" && token_at(argument, at - 1) == ">" &&
                            token_at(argument, at - 2) != ">";
      if (argument[at] == "++" || argument[at] == "--" ||
          (is_assignment(argument[at]) && !compares) ||
          (argument[at] == "<<" && token_at(argument, at + 1) == "=")) {
        return true;
      }
    }
    bool calls = false;
    for (std::size_t at = 1; at < argument.size(); ++at) {
      calls |= argument[at] == "(" &&
               (argument[at - 1].kind == TokenKind::name || argument[at - 1] == ">");
    }
    for (const Tokens other : site.arguments) {
      if (calls && other.size() == 1 && other[0].kind == TokenKind::name &&
          has_token(argument, {other[0].text}))
        return true;
    }
  }
  return false;
}

bool can_be_forwarded(const CallSite& site) {
  const auto is_unforwardable = [](Tokens argument) {
    // Braced lists and lambdas have no type that can be named, and a string converts to char*.
    return argument.empty() || argument[0] == "{" || argument[0] == "[" ||
           std::any_of(argument.begin(), argument.end(), [](const Token& token) {
             return token == "..." ||
                    (token.kind == TokenKind::literal && contains(token.text, "\""));
           });
  };
  // Directives in the callee would be lost with it.
  const std::string_view callee(site.callee.front().text.begin(), site.callee.back().text.end());
  return !contains(callee, "\n#") && !order_could_matter(site) &&
         std::none_of(site.arguments.begin(), site.arguments.end(), is_unforwardable) &&
         std::none_of(site.template_arguments.begin(), site.template_arguments.end(),
                      is_unforwardable) &&
         !is_one_of(site.function, {"if", "for", "while", "switch", "return", "sizeof", "asm",
                                    "__asm__", "volatile", "static_assert", "static_cast",
                                    "reinterpret_cast", "const_cast", "operator"});
}

// `tokens[at]` follows the ')' of if, for or while.
bool follows_condition(Tokens tokens, std::size_t at) {
  int depth = 0;
  while (at-- > 0) {
    depth += static_cast<int>(tokens[at] == ")") - static_cast<int>(tokens[at] == "(");
    if (depth == 0)
      return is_one_of(token_at(tokens, at - 1).text, {"if", "for", "while", "constexpr"});
  }
  return false;
}

// `T x = <here>` or `x += <here>`, where no constant is being initialised.
bool follows_plain_assignment(Tokens tokens, std::size_t at) {
  if (!is_assignment(token_at(tokens, at - 1)) || token_at(tokens, at - 2) == ">") return false;
  std::size_t start = at;
  while (start > 0 && !is_one_of(tokens[start - 1].text, {";", "{", "}"})) --start;
  const Tokens statement = tokens.subspan(start, at - start);
  const bool is_float = statement.size() == 4 && is_one_of(statement[1].text, {"float", "double"});
  return !has_token(statement, {"constexpr", "static", "using"}) &&
         (is_float || !has_token(statement, {"const"}));
}

void find_in_body(const DeviceBody& body, std::vector<CallSite>& sites) {
  const Tokens tokens = body.tokens;
  Words directives = body.using_directives;
  std::vector<std::size_t> directives_at_block;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const Token before = token_at(tokens, at - 1);
    if (tokens[at] == "{") {
      directives_at_block.push_back(directives.size());
    } else if (tokens[at] == "}" && !directives_at_block.empty()) {
      directives.resize(directives_at_block.back());
      directives_at_block.pop_back();
    } else if (is_one_of(tokens[at].text, {"struct", "class", "union"}) &&
               has_token(tokens.subspan(at), {"{"})) {
      return;  // In a local class, a call may be a member's.
    } else if (tokens[at] == "namespace" && before == "using") {
      const auto end =
          std::find(tokens.begin() + static_cast<std::ptrdiff_t>(at), tokens.end(), ";");
      directives.push_back("using " +
                           spell({tokens.begin() + static_cast<std::ptrdiff_t>(at), end}) + ";");
    } else if (tokens[at].kind == TokenKind::name || tokens[at] == "::") {
      const bool is_statement = at == 0 || is_one_of(before.text, {";", "{", "}", "else"}) ||
                                (before == ")" && follows_condition(tokens, at));
      if (!is_statement && before != "return" && !follows_plain_assignment(tokens, at)) continue;
      auto site = read_call(tokens.subspan(at));
      if (!site || !can_be_forwarded(*site)) continue;
      site->result_is_used = !is_statement;
      site->using_directives = directives;
      at += site->call.size() - 1;
      sites.push_back(std::move(*site));
    }
  }
}

// Whether every use of a name in the file leaves it meaning what it means in the headers.
class NameUses {
 public:
  NameUses(Tokens tail, const std::vector<CallSite>& sites) {
    for (std::size_t at = 0; at < tail.size(); ++at) {
      if (tail[at].kind != TokenKind::name) continue;
      const Token before = token_at(tail, at - 1);
      if (before == "." || before == "->") continue;
      const bool as_scope = (token_at(tail, at + 1) == "::" && before != "namespace") ||
                            (before == "namespace" && token_at(tail, at - 2) == "using");
      if (!as_scope) ++other_uses_[tail[at].text];
    }
    for (const CallSite& site : sites) --other_uses_[site.function];
  }

  [[nodiscard]] bool is_untouched(std::string_view name) const {
    const auto found = other_uses_.find(name);
    return found == other_uses_.end() || found->second <= 0;
  }

 private:
  std::map<std::string_view, int> other_uses_;
};

}  // namespace

bool CallSite::passes_a_member() const {
  return std::any_of(arguments.begin(), arguments.end(), [](Tokens argument) {
    return has_token(argument, {".", "->"});
  });
}

bool is_null_pointer_constant(Tokens argument) {
  while (argument.size() > 2 && argument.front() == "(" && argument.back() == ")") {
    argument = argument.subspan(1, argument.size() - 2);
  }
  if (argument.size() != 1) return false;
  const Token& token = argument[0];
  return token == "__null" || token == "false" || token.kind == TokenKind::literal ||
         (token.kind == TokenKind::number &&
          token.text.find_first_not_of("0xXbBuUlL'") == std::string_view::npos);
}

std::vector<CallSite> find_call_sites(Tokens tail, const TailOutline& outline) {
  std::vector<CallSite> sites;
  for (const DeviceBody& body : outline.bodies) find_in_body(body, sites);
  const NameUses uses(tail, sites);
  std::vector<CallSite> kept;
  for (CallSite site : sites) {
    if (site.scope.empty()) {
      if (!uses.is_untouched(site.function)) continue;
      if (site.callee[0] == "::") site.function = "::" + site.function;
    } else if (!has_token(site.scope, {"<"}) &&
               (site.scope[0] == "::" || uses.is_untouched(site.scope[0].text))) {
      site.function = spell(site.scope) + "::" + site.function;
      site.scope = {};
    }
    kept.push_back(std::move(site));
  }
  return kept;
}

}  // namespace cukiln
