#include "accelerate/templates/tail_outline.hpp"

namespace cukiln {
namespace {

constexpr int deepest_namespace = 64;

bool takes_parentheses(const Token& token) {
  return is_one_of(token.text, {"__attribute__", "decltype", "alignas", "noexcept", "__typeof__",
                                "asm", "__asm__"});
}

// One declaration, divided.
struct Declaration {
  Tokens head;                      // Up to a function's body, or to the semicolon.
  Tokens body;                      // Of a function, with its braces.
  std::optional<std::size_t> name;  // In `head`: the last name before parameters or an initialiser.
  bool is_function = false;
  std::size_t size = 0;
};

Result<Declaration> read_declaration(Tokens tokens) {
  Declaration declaration;
  bool named = false;
  bool in_initializer = false;
  for (std::size_t at = 0; at < tokens.size();) {
    const Token& token = tokens[at];
    if (token == ";" || (token == "{" && declaration.is_function && !in_initializer)) {
      declaration.head = tokens.first(at);
      declaration.size = token == ";" ? at + 1 : after_group(tokens, at);
      if (declaration.size > tokens.size()) break;
      if (token == "{") declaration.body = tokens.subspan(at, declaration.size - at);
      return declaration;
    }
    if (takes_parentheses(token) && token_at(tokens, at + 1) == "(") {
      at = after_group(tokens, at + 1);
    } else if (token == "operator" && !named) {
      declaration.name = at;
      declaration.is_function = named = true;
      while (at < tokens.size() && tokens[at] != "(" && tokens[at] != ";") ++at;
    } else if (opens_group(token)) {
      at = after_group(tokens, at);
      if (token == "(" && !named) {
        if (token_at(tokens, at) == "(" && tokens[0] != "typedef") break;  // int (name)(int)
        declaration.is_function = named = true;
      }
    } else if (token == "=") {
      named = in_initializer = true;
      ++at;
    } else {
      if (token.kind == TokenKind::name && !named) declaration.name = at;
      at = in_initializer ? at + 1 : after_angles(tokens, at).value_or(at + 1);
    }
  }
  return fail("the file has a declaration that cukiln cannot read");
}

class Outliner {
 public:
  Result<> read_scope(Tokens tokens, bool is_global, int depth) {
    if (depth > deepest_namespace)
      return fail("namespaces nest more than {} deep", deepest_namespace);
    while (!tokens.empty()) {
      std::size_t size = TRY(read_block(tokens, is_global, depth));
      if (size == 0) {
        const Declaration declaration = TRY(read_declaration(tokens));
        if (!declaration.head.empty()) TRY(add(declaration, is_global));
        size = declaration.size;
      }
      tokens = tokens.subspan(size);
    }
    return {};
  }

  TailOutline outline;

 private:
  // A namespace or an extern "C" block. Gives its size, or 0 if there is none.
  Result<std::size_t> read_block(Tokens tokens, bool is_global, int depth) {
    const bool is_namespace = tokens[0] == "namespace";
    if (tokens[0] == "inline" && token_at(tokens, 1) == "namespace")
      return fail("the file has an inline namespace");
    std::size_t open = 1;
    while (is_namespace &&
           (token_at(tokens, open).kind == TokenKind::name || token_at(tokens, open) == "::"))
      ++open;
    if (tokens[0] == "extern" && token_at(tokens, 1).kind == TokenKind::literal) open = 2;
    if ((!is_namespace && open != 2) || token_at(tokens, open) != "{") {
      if (is_namespace && token_at(tokens, open) != "=")
        return fail("the file has a namespace with attributes");
      return 0;
    }
    const std::size_t end = after_group(tokens, open);
    if (end > tokens.size()) return fail("the file has an unclosed brace");
    const bool is_named = is_namespace && open > 1;
    if (is_named && is_global) outline.must_be_new.emplace_back(tokens[1].text);
    const std::size_t directives = using_directives_.size();
    // A directive in a namespace comes back into force when the namespace is opened again.
    TRY(read_scope(tokens.subspan(open + 1, end - open - 2), is_global && !is_named, depth + 1));
    if (is_named && using_directives_.size() != directives) {
      namespaces_had_directives_ = true;
      using_directives_.resize(directives);
    }
    return end;
  }

  Result<> add(const Declaration& declaration, bool is_global) {
    const Tokens head = declaration.head;
    if (head[0] == "using" && token_at(head, 1) == "namespace") {
      using_directives_.push_back(spell(head) + ";");
      if (is_global) outline.globals.push_back({"", using_directives_.back()});
      return {};
    }
    const bool is_kernel = has_attribute(head, "global");
    const bool on_device_only =
        is_kernel || (has_attribute(head, "device") && !has_attribute(head, "host"));
    const bool qualified = declaration.name && token_at(head, *declaration.name - 1) == "::";
    // After such a namespace, which directives are in force takes a real parser to say.
    if (!declaration.body.empty() && on_device_only && !qualified && !namespaces_had_directives_ &&
        !has_token(head, {"constexpr", "consteval"})) {
      outline.bodies.push_back(
          {declaration.body.subspan(1, declaration.body.size() - 2), using_directives_});
    }
    return is_global ? add_global(declaration, is_kernel) : Result<>();
  }

  Result<> add_global(const Declaration& declaration, bool is_kernel) {
    const Tokens head = declaration.head;
    const bool is_template = head[0] == "template" && token_at(head, 1) == "<";
    if (is_template && token_at(head, 2) == ">") return fail("the file specialises a template");
    const bool is_instantiation =
        !is_template && (head[0] == "template" || token_at(head, 1) == "template");
    if (is_instantiation || head[0] == "static_assert") return {};
    if (!declaration.is_function && TRY(add_types(head))) return {};
    if (!declaration.name) return {};
    const std::size_t name = *declaration.name;
    if (head[0] == "using") {
      if (!has_token(head, {"="}))
        outline.globals.push_back(
            {head[name] == "operator" ? "" : head[name].text, spell(head) + ";"});
      return {};
    }
    if (token_at(head, name - 1) == "::" &&
        !has_word(outline.must_be_new, token_at(head, name - 2).text)) {
      return fail("the file defines {}, which belongs to a header", head[name].text);
    }
    if (head[name] != "operator" && token_at(head, name + 1) == "<")
      return fail("the file specialises a template");
    // No header can call a kernel, and a member is found only through its class.
    if (declaration.is_function && !is_kernel && head[0] != "typedef" &&
        token_at(head, name - 1) != "::") {
      outline.globals.push_back(
          {head[name] == "operator" ? "" : head[name].text, spell(head) + ";"});
    }
    return {};
  }

  // Whether the declaration defines a class or an enumeration.
  Result<bool> add_types(Tokens head) {
    std::size_t at = head[0] == "template" ? after_angles(head, 1).value_or(0) : 0;
    while (at < head.size() && !is_one_of(head[at].text, {"struct", "class", "union", "enum"})) {
      if (head[at] == "=") return false;
      at = opens_group(head[at]) ? after_group(head, at) : at + 1;
    }
    if (at >= head.size() || !has_token(head, {"{"})) return false;
    for (++at; at < head.size();) {
      if (head[at] == "[" || (head[at] == "(" && takes_parentheses(head[at - 1]))) {
        at = after_group(head, at);
      } else if (takes_parentheses(head[at]) || head[at] == "class" || head[at] == "struct") {
        ++at;
      } else {
        break;
      }
    }
    if (token_at(head, at) == "::" || is_one_of(token_at(head, at + 1).text, {"<", "::"})) {
      return fail("the file specialises or completes a class from a header");
    }
    if (token_at(head, at).kind == TokenKind::name) outline.must_be_new.emplace_back(head[at].text);
    return true;
  }

  Words using_directives_;
  bool namespaces_had_directives_ = false;
};

}  // namespace

Result<std::vector<Token>> code_tokens(std::string_view tail) {
  std::vector<Token> tokens;
  for (const Token& token : tokenize(tail)) {
    if (token.kind != TokenKind::directive) {
      tokens.push_back(token);
    } else if (directive_name(token.text) == "pragma" &&
               !starts_with_one_of(directive_operand(token.text),
                                   {"unroll", "nounroll", "GCC unroll"})) {
      return fail("the file has {}", trim(token.text));
    }
  }
  return tokens;
}

Result<TailOutline> outline_tail(Tokens tokens) {
  Outliner outliner;
  TRY(outliner.read_scope(tokens, true, 0));
  return std::move(outliner.outline);
}

}  // namespace cukiln
