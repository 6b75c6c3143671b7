#include "prefix/declarations.hpp"

namespace cukiln {
namespace {

using Kind = Declaration::Kind;

constexpr std::size_t deepest_namespaces = 64;

tl::unexpected<Error> unknown_form(Tokens tokens) {
  return decline(because::source, "the form of `{}` is not known",
                 printable(spell(tokens.first(std::min<std::size_t>(tokens.size(), 8)))));
}

bool is_specifier(const Token& token) {
  return is_one_of(token.text, {"static", "inline", "__inline__", "__inline", "extern", "const",
                                "volatile", "constexpr", "consteval", "constinit", "thread_local",
                                "__extension__", "typename"});
}

// The index of the next ';' outside any bracket.
std::size_t find_semicolon(Tokens tokens, std::size_t at) {
  while (at < tokens.size() && tokens[at] != ";") at = after_token(tokens, at);
  return at;
}

class DeclarationReader {
 public:
  explicit DeclarationReader(Tokens rest) : tokens_(rest) {}

  Result<Declaration> read() {
    TRY(pass_template_headers());
    at_ = after_attributes(tokens_, at_);
    if (is_one_of(here().text, {"using", "static_assert", "namespace"})) return read_without_type();
    while (at_ < tokens_.size()) {
      at_ = after_attributes(tokens_, at_);
      if (is_class_key(here())) {
        if (TRY(pass_class_name())) return read_type();
      } else if (is_one_of(here().text, {"decltype", "__typeof__", "__decltype", "typeof"})) {
        at_ = after_group(tokens_, at_ + 1);
        ++names_;
      } else if (here() == "typedef") {
        is_typedef_ = true;
        ++at_;
      } else if (is_specifier(here()) || is_one_of(here().text, {"*", "&", "&&"})) {
        ++at_;
      } else if (here().kind == TokenKind::name || here() == "::") {
        TRY(pass_name());
      } else {
        break;
      }
    }
    if (is_typedef_) return read_typedef();
    const bool is_qualified = found_.qualifier != found_.name;
    if (names_ < (is_qualified ? 1U : 2U)) return unknown_form(tokens_);
    return here() == "(" ? read_function() : read_variable();
  }

 private:
  [[nodiscard]] Token here(std::size_t ahead = 0) const { return token_at(tokens_, at_ + ahead); }

  Result<> pass_template_headers() {
    if (here() == "extern" && here(1) == "template") ++at_;
    while (here() == "template") {
      found_.is_specialisation |= here(1) != "<" || here(2) == ">";
      const auto end = here(1) == "<" ? after_angles(tokens_, at_ + 1) : at_ + 1;
      if (!end) return unknown_form(tokens_);
      found_.after_header = at_ = *end;
    }
    if (is_one_of(here().text, {"requires", "asm", "__asm__", "export"}))
      return unknown_form(tokens_);
    return {};
  }

  // With its qualifiers and template arguments.
  Result<> pass_name() {
    ++names_;
    found_.qualifier = at_;
    do {
      while (is_one_of(here().text, {"::", "template", "~"})) ++at_;
      if (here().kind != TokenKind::name) return unknown_form(tokens_);
      found_.name = at_++;
      if (tokens_[found_.name] == "operator") {
        at_ += here() == "(" ? 2 : 0;
        while (at_ < tokens_.size() && here() != "(") ++at_;
      }
      has_arguments_ = here() == "<";
      const auto end = has_arguments_ ? after_angles(tokens_, at_) : at_;
      if (!end) return unknown_form(tokens_);
      at_ = *end;
    } while (here() == "::");
    return {};
  }

  // True if the class is what is declared.
  Result<bool> pass_class_name() {
    found_.qualifier = found_.name = at_;
    while (is_class_key(here())) ++at_;
    at_ = after_attributes(tokens_, at_);
    if (!is_one_of(here().text, {"{", ":"})) TRY(pass_name());
    return is_one_of(here().text, {"{", ":", ";", "final"});
  }

  Result<Declaration> finish(Kind kind, std::size_t last) {
    if (last >= tokens_.size()) return unknown_form(tokens_);
    found_.kind = kind;
    found_.tokens = tokens_.first(last + 1);
    found_.is_specialisation |= has_arguments_;
    return found_;
  }

  Result<Declaration> read_without_type() {
    const std::size_t end = find_semicolon(tokens_, at_);
    if (end >= tokens_.size()) return unknown_form(tokens_);
    const Tokens all = tokens_.first(end);
    if (here() != "using" || here(1) == "namespace" || has_token(all.subspan(at_), {"="}))
      return finish(Kind::other, end);
    if (has_token(all, {",", "operator"})) return unknown_form(tokens_);
    found_.qualifier = found_.name = end - 1;
    return finish(Kind::using_declaration, end);
  }

  Result<Declaration> read_typedef() {
    has_arguments_ = false;
    return finish(Kind::other, find_semicolon(tokens_, at_));
  }

  Result<Declaration> read_type() {
    const std::size_t end = find_semicolon(tokens_, at_);
    found_.has_body = end != at_;
    // Anything after the body would be declared too.
    if (found_.has_body && token_at(tokens_, end - 1) != "}" && !is_typedef_)
      return unknown_form(tokens_);
    return finish(Kind::type, end);
  }

  Result<Declaration> read_function() {
    const std::size_t end = after_group(tokens_, at_);
    if (end > tokens_.size() || is_one_of(here(1).text, {"*", "&"})) return unknown_form(tokens_);
    found_.parameters = tokens_.subspan(at_ + 1, end - at_ - 2);
    if (at_ = end; here() == "(") return unknown_form(tokens_);
    bool initialises = false;
    while (at_ < tokens_.size() && here() != ";") {
      const Token before = tokens_[at_ - 1];
      initialises |= here() == ":";
      if (is_one_of(here().text, {"try", "requires"}) || (here() == "," && !initialises))
        return unknown_form(tokens_);
      if (here() == "{" && !(initialises && (before.kind == TokenKind::name || before == ">"))) {
        found_.has_body = true;
        return finish(Kind::function, after_group(tokens_, at_) - 1);
      }
      at_ = opens_group(here()) ? after_group(tokens_, at_)
                                : after_angles(tokens_, at_).value_or(at_ + 1);
    }
    return finish(Kind::function, at_);
  }

  Result<Declaration> read_variable() {
    const std::size_t end = find_semicolon(tokens_, at_);
    if (end >= tokens_.size() || !is_one_of(here().text, {"=", "[", "{", ",", ";"}))
      return unknown_form(tokens_);
    const auto parts = split_at_commas(tokens_.subspan(at_, end - at_));
    for (std::size_t index = 1; index < parts.size(); ++index) {
      Tokens part = parts[index];
      while (token_at(part, 0) == "*") part = part.subspan(1);
      if (token_at(part, 0).kind != TokenKind::name ||
          !is_one_of(token_at(part, 1).text, {"", "=", "[", "{"}))
        return unknown_form(tokens_);
      found_.more_names.emplace_back(part[0].text);
    }
    return finish(Kind::variable, end);
  }

  Tokens tokens_;
  std::size_t at_ = 0;
  unsigned names_ = 0;
  bool has_arguments_ = false;
  bool is_typedef_ = false;
  Declaration found_;
};

struct Block {
  Words scope;
  bool has_c_linkage = false;
  bool is_unnamed = false;
};

}  // namespace

// An expression has no two names in a row, does not end in a star, and has a bracket after a type.
bool Declaration::may_be_a_variable() const {
  if (kind != Kind::function || has_body) return kind == Kind::variable;
  const Tokens head = tokens.first(name);
  const bool returns_nothing = has_token(head, {"void"}) && !has_token(head, {"*", "<"});
  const Tokens first = parameters.empty() ? parameters : split_at_commas(parameters).front();
  const bool starts_with_parameter =
      first.empty() || is_one_of(first.back().text, {"*", "&", "void"}) ||
      (is_one_of(first[0].text,
                 {"bool", "char", "short", "int", "long", "unsigned", "float", "double"}) &&
       !has_token(first, {"(", "{"})) ||
      (first.size() > 1 && first[0].kind == TokenKind::name && first[1].kind == TokenKind::name &&
       !is_one_of(first[0].text, {"new", "sizeof", "not", "compl", "typename", "unsigned"}) &&
       !is_one_of(first[1].text, {"and", "or", "xor", "bitand", "bitor", "not_eq"}));
  return !returns_nothing && !starts_with_parameter;
}

std::vector<Token> code_tokens(std::string_view text) {
  std::vector<Token> tokens;
  CppLexer lexer(text);
  for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
    if (token.kind != TokenKind::directive) tokens.push_back(token);
  }
  return tokens;
}

bool is_class_key(const Token& token) {
  return is_one_of(token.text, {"struct", "class", "union", "enum"});
}

std::size_t after_attributes(Tokens tokens, std::size_t at) {
  while (true) {
    if (is_one_of(token_at(tokens, at).text, {"__attribute__", "alignas"})) {
      at = after_group(tokens, at + 1);
    } else if (token_at(tokens, at) == "[" && token_at(tokens, at + 1) == "[") {
      at = after_group(tokens, at);
    } else {
      return at;
    }
  }
}

std::optional<NamespaceOpening> read_namespace_opening(Tokens tokens, std::size_t keyword) {
  if (token_at(tokens, keyword) != "namespace") return std::nullopt;
  NamespaceOpening opening{{}, token_at(tokens, keyword - 1) == "inline"};
  std::size_t at = after_attributes(tokens, keyword + 1);
  for (; token_at(tokens, at).kind == TokenKind::name || token_at(tokens, at) == "::";
       at = after_attributes(tokens, at + 1)) {
    opening.is_inline |= tokens[at] == "inline";
    if (tokens[at] != "::" && tokens[at] != "inline") opening.names.emplace_back(tokens[at].text);
  }
  opening.end = at + 1;
  return token_at(tokens, at) == "{" ? std::optional(opening) : std::nullopt;
}

Result<TailCode> TailCode::read(std::string_view text) {
  TailCode code(text);
  code.declarations = TRY(read_declarations(code.tokens));
  return code;
}

Result<std::vector<Declaration>> read_declarations(Tokens tokens) {
  std::vector<Declaration> all;
  std::vector<Block> blocks(1);
  Words inline_namespaces;
  while (!tokens.empty()) {
    if (blocks.size() > deepest_namespaces)
      return decline(because::source, "it has over {} nested namespaces", deepest_namespaces);
    Block block = blocks.back();
    if (tokens[0] == "extern" && token_at(tokens, 1).kind == TokenKind::literal) {
      block.has_c_linkage = tokens[1] == "\"C\"";
      tokens = tokens.subspan(2);
      if (token_at(tokens, 0) == "{") {
        blocks.push_back(block);
        tokens = tokens.subspan(1);
        continue;
      }
    }
    std::size_t size = 1;
    const Token first = token_at(tokens, 0);
    if (auto opening = read_namespace_opening(tokens, first == "inline" ? 1 : 0)) {
      block.is_unnamed |= opening->names.empty();
      if (opening->is_inline && opening->names.size() > 1)
        return decline(because::source, "it opens an inline namespace by a nested name");
      if (opening->is_inline && !opening->names.empty())
        inline_namespaces.push_back(opening->names[0]);
      if (opening->is_inline) opening->names.clear();
      for (const std::string& name : opening->names) {
        if (has_word(inline_namespaces, name))
          return decline(because::source, "it opens the inline namespace {} again", name);
      }
      block.scope.insert(block.scope.end(), opening->names.begin(), opening->names.end());
      blocks.push_back(block);
      size = opening->end;
    } else if (first == "}" && blocks.size() > 1) {
      blocks.pop_back();
    } else if (first != ";") {
      Declaration& declaration = all.emplace_back(TRY(DeclarationReader(tokens).read()));
      declaration.scope = block.scope;
      declaration.has_c_linkage = block.has_c_linkage;
      declaration.is_in_unnamed_namespace = block.is_unnamed;
      size = declaration.tokens.size();
    }
    tokens = tokens.subspan(size);
  }
  if (blocks.size() > 1) return decline(because::source, "a namespace is not closed");
  return all;
}

}  // namespace cukiln
