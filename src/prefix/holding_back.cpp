#include "prefix/holding_back.hpp"

#include "formats/mangled_name.hpp"

namespace cukiln {
namespace {

constexpr std::size_t longest_symbol = 4000;

bool declares(const TailCode& tail, std::string_view name) {
  return std::any_of(tail.declarations.begin(), tail.declarations.end(),
                     [&](const Declaration& one) {
                       return one.kind != Declaration::Kind::other && one.name_text() == name;
                     });
}

// The front end decides how to pass a class by looking at the function's body.
bool is_passed_plainly(Tokens parameter) {
  return !parameter.empty() &&
         is_one_of(parameter.back().text,
                   {"*", "&", "&&", "bool", "char", "short", "int", "long", "float", "double"});
}

}  // namespace

std::optional<HeldInstance> HeldInstance::of(std::string_view symbol, const TailCode& tail) {
  if (symbol.size() > longest_symbol || !is_template_instance(symbol) ||
      contains(symbol, "_INTERNAL_") || contains(symbol, "_GLOBAL__N"))
    return std::nullopt;
  const std::string text = demangle(std::string(symbol)).value_or("");
  const std::vector<Token> tokens = code_tokens(text);
  if (token_at(tokens, 0) != "void") return std::nullopt;
  std::size_t name = 1;
  Words scope;
  for (; token_at(tokens, name + 1) == "::"; name += 2) scope.emplace_back(tokens[name].text);
  const std::size_t open = after_angles(tokens, name + 1).value_or(0);
  if (token_at(tokens, open) != "(" || after_group(tokens, open) != tokens.size())
    return std::nullopt;
  const auto parameters =
      split_at_commas(Tokens(tokens).subspan(open + 1, tokens.size() - open - 2));
  const bool is_plain = std::all_of(parameters.begin(), parameters.end(), is_passed_plainly) &&
                        std::none_of(tokens.begin(), tokens.end(), [&](const Token& token) {
                          return token.kind == TokenKind::name
                                     ? declares(tail, token.text)
                                     : token.text.starts_with('\'');  // A lambda.
                        });
  if (!is_plain) return std::nullopt;
  return HeldInstance{scope, std::string(tokens[name].text),
                      fmt::format("template <> __attribute__((device)) {};\n", text)};
}

bool HeldInstance::suits(const LibraryNames& library, const TailCode& tail) const {
  // The front end could have evaluated a call of a constexpr one. Paths lack inline namespaces.
  const auto may_be_this = [&](const std::string& path) {
    if (path != name && !path.ends_with("::" + name)) return false;
    const Words parts = split(path.substr(0, path.size() - name.size()), ':');
    return std::all_of(parts.begin(), parts.end(), [&](const std::string& part) {
      return part.empty() || has_word(scope, part);
    });
  };
  return !declares(tail, name) && std::none_of(library.constexpr_functions.begin(),
                                               library.constexpr_functions.end(), may_be_this);
}

Words HeldInstance::spellings(const TailCode& tail) const {
  Words found;
  const Tokens tokens = tail.tokens;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (tokens[at] == name) found.push_back(spell(with_arguments(tokens, at)));
  }
  return found;
}

bool device_code_prints(const TailCode& tail) {
  return std::any_of(tail.declarations.begin(), tail.declarations.end(),
                     [](const Declaration& one) {
                       const Tokens head = one.tokens.first(one.name);
                       return (has_attribute(head, "global") || has_attribute(head, "device")) &&
                              has_token(one.tokens, {"printf", "__assert_fail"});
                     });
}

}  // namespace cukiln
