#include "prefix/anonymous_names.hpp"

#include "prefix/declarations.hpp"

namespace cukiln {
namespace {

// Reads the declarations between an anonymous namespace's braces. False for any but the harmless.
bool declare_all(Tokens body, AnonymousNames& names) {
  while (!body.empty()) {
    const Tokens declaration(body.begin(), std::find(body.begin(), body.end(), ";"));
    if (declaration.size() == body.size() || declaration.size() < 3) return false;
    body = body.subspan(declaration.size() + 1);
    const bool has_empty_braces = declaration.back() == "}" && declaration.last(2)[0] == "{";
    const Tokens plain = declaration.first(declaration.size() - (has_empty_braces ? 2 : 0));
    if (has_token(plain, {"{", "[", "struct", "class", "union", "enum", "namespace", "template",
                          "operator"}))
      return false;
    if (plain[0] == "using" && token_at(plain, 2) == "=") {
      names.aliases.emplace_back(plain[1].text);
    } else if (has_empty_braces && plain.back().kind == TokenKind::name &&
               has_token(plain, {"constexpr"}) &&
               token_at(plain, plain.size() - 2).kind == TokenKind::name &&
               !has_token(plain, {"noexcept", "->", ","})) {
      names.variables.emplace_back(plain.back().text);
    } else {
      return false;
    }
  }
  return true;
}

// Whether the name at `at` may be a template's argument, or have its address taken.
bool may_be_an_argument(Tokens tokens, std::size_t at) {
  const bool closes = token_at(tokens, at + 1) == ">";
  while (token_at(tokens, at - 1) == "::")
    at -= token_at(tokens, at - 2).kind == TokenKind::name ? 2 : 1;
  return closes || is_one_of(token_at(tokens, at - 1).text, {"&", "<"});
}

class NameScan {
 public:
  NameScan(std::string_view text, AnonymousNames& names)
      : names_(names), tokens_(code_tokens(text)) {}

  void run() {
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      const Token& token = tokens_[at];
      if (token.kind == TokenKind::name) {
        at = pass_name(at);
      } else if (token == ";") {
        in_using_ = false;
      } else if (token == "(" && token_at(tokens_, at - 1) == "__assert_fail") {
        assertion_end_ = after_group(tokens_, at);
      }
    }
  }

 private:
  // Gives the index of the last token that it has dealt with.
  std::size_t pass_name(std::size_t at) {
    const std::string_view name = tokens_[at].text;
    const Token next = token_at(tokens_, at + 1);
    if (name == "using") {
      in_using_ = true;
    } else if (name == "operator" && next.kind == TokenKind::name) {
      conversion_end_ = end_of_function(at);
    } else if (name == "namespace" && !in_using_ &&
               (next == "{" || next == "[" || next == "__attribute__" ||
                next.text.starts_with("_GLOBAL__N_"))) {
      return pass_namespace(at);
    } else if (name.starts_with("__")) {
      // A function's short name has a type in it only if it converts to that type.
      names_.code_reads_names |=
          (name == "__PRETTY_FUNCTION__" && at + 2 != assertion_end_) ||
          is_one_of(name, {"__builtin_FUNCTION", "__builtin_source_location"}) ||
          (at < conversion_end_ && is_one_of(name, {"__func__", "__FUNCTION__"}));
    }
    names_.are_in_names |= (!in_using_ && has_word(names_.aliases, name)) ||
                           (has_word(names_.variables, name) && may_be_an_argument(tokens_, at));
    return at;
  }

  std::size_t pass_namespace(std::size_t at) {
    std::size_t open = at + 1;
    bool has_name = false;
    for (; open < tokens_.size() && !(tokens_[open] == "{"); open = after_token(tokens_, open)) {
      has_name |= tokens_[open].kind == TokenKind::name &&
                  !starts_with_one_of(tokens_[open].text, {"__attribute", "_GLOBAL__N_"});
    }
    if (has_name || names_.are_in_names) return at;
    const std::size_t end = open < tokens_.size() ? after_group(tokens_, open) : SIZE_MAX;
    if (end <= tokens_.size() &&
        declare_all(Tokens(tokens_).subspan(open + 1, end - open - 2), names_))
      return end - 1;
    names_.are_in_names = true;
    return at;
  }

  [[nodiscard]] std::size_t end_of_function(std::size_t at) const {
    while (at < tokens_.size() && !is_one_of(tokens_[at].text, {"{", ";"})) ++at;
    return token_at(tokens_, at) == "{" ? after_group(tokens_, at) : 0;
  }

  AnonymousNames& names_;
  std::vector<Token> tokens_;
  bool in_using_ = false;
  std::size_t assertion_end_ = 0;
  std::size_t conversion_end_ = 0;
};

}  // namespace

void AnonymousNames::scan(std::string_view text) { NameScan(text, *this).run(); }

}  // namespace cukiln
