#include "prefix/first_definition.hpp"

#include <set>

namespace cukiln {
namespace {

using Kind = Declaration::Kind;

bool has_plain_symbol(const Declaration& function) {
  return function.has_c_linkage || (function.scope.empty() && function.name_text() == "main");
}

bool may_define_something_external(const Declaration& one) {
  const Tokens head = one.tokens.first(one.name);
  if ((one.after_header > 0 && !one.is_specialisation) || one.is_in_unnamed_namespace ||
      has_token(head, {"static", "inline", "__inline__", "__inline"}))
    return false;
  if (one.kind == Kind::function)
    return (one.has_body || one.may_be_a_variable()) && !has_token(head, {"constexpr"});
  const bool is_constant = has_token(head, {"constexpr"}) ||
                           (has_token(head, {"const"}) && !has_token(one.tokens, {"*", "&", "<"}));
  return one.kind == Kind::variable && (!is_constant || one.has_c_linkage ||
                                        one.qualifier != one.name || has_token(head, {"extern"}));
}

tl::unexpected<Error> unknown_symbol(const Declaration& definition) {
  return decline(because::source, "the module id would be made from {}",
                 printable(definition.name_text()));
}

}  // namespace

Digest digest_of_outline(const TailCode& tail) {
  KeyBuilder outline("outline");
  const Token* done = tail.tokens.data();
  for (const Declaration& one : tail.declarations) {
    if (one.kind != Kind::function || !one.has_body) continue;
    std::size_t body = 0;
    while (after_group(one.tokens, body) < one.tokens.size()) body = after_group(one.tokens, body);
    // The body of any other cannot decide a type.
    if (has_token(one.tokens.first(body), {"auto", "constexpr", "consteval"})) continue;
    outline.add(spell({std::exchange(done, &one.tokens.back()), &one.tokens[body]}));
  }
  return outline.add(spell({done, tail.tokens.data() + tail.tokens.size()})).key();
}

Result<const Declaration*> find_first_definition(const std::vector<Declaration>& declarations) {
  const auto first =
      std::find_if(declarations.begin(), declarations.end(), may_define_something_external);
  if (first == declarations.end()) return nullptr;
  const Tokens head = first->tokens.first(first->name);
  // An earlier declaration may have made it static or inline.
  const bool is_declared_once =
      std::none_of(declarations.begin(), first, [&](const Declaration& one) {
        return one.kind == Kind::function && one.name_text() == first->name_text();
      });
  if (first->kind != Kind::function || !first->has_body || first->is_specialisation ||
      !is_declared_once || has_token(head, {"weak"}) ||
      !(has_plain_symbol(*first) || has_attribute(head, "global")))
    return unknown_symbol(*first);
  return &*first;
}

Words kernel_symbols(std::string_view stub) {
  constexpr std::string_view stem = "__device_stub_";
  std::set<std::string_view> symbols;
  for (const Token& token : code_tokens(stub)) {
    if (token.text.starts_with(stem)) symbols.insert(token.text.substr(stem.size()));
  }
  return {symbols.begin(), symbols.end()};
}

Result<std::string> symbol_of(const Declaration& definition, std::string_view stub) {
  const std::string_view name = definition.name_text();
  if (has_plain_symbol(definition)) return std::string(name);
  Words symbols = kernel_symbols(stub);
  std::erase_if(symbols, [&](const std::string& symbol) {
    return !contains(symbol, fmt::format("{}{}", name.size(), name));
  });
  if (symbols.size() != 1) return unknown_symbol(definition);
  return symbols.front();
}

}  // namespace cukiln
