// Walking over brackets in a run of C++ tokens.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/cpp_lexer.hpp"

namespace cukiln {

using Tokens = std::span<const Token>;

// An end token for any index outside the range, on either side.
inline Token token_at(Tokens tokens, std::size_t index) {
  return index < tokens.size() ? tokens[index] : Token{};
}

bool opens_group(const Token& token);
// The index after the bracket that closes the '(', '[' or '{' at `open`; past the end if none does.
std::size_t after_group(Tokens tokens, std::size_t open);
// The same for a '<', if it reads as a template's.
std::optional<std::size_t> after_angles(Tokens tokens, std::size_t open);
// The next index outside any group that the token opens.
inline std::size_t after_token(Tokens tokens, std::size_t at) {
  return opens_group(tokens[at]) ? after_group(tokens, at) : at + 1;
}
// A name and its template arguments, if it has any.
inline Tokens with_arguments(Tokens tokens, std::size_t name) {
  return tokens.subspan(name, after_angles(tokens, name + 1).value_or(name + 1) - name);
}
// Splits at commas outside any bracket, angle brackets after a name included.
std::vector<Tokens> split_at_commas(Tokens tokens);

bool has_token(Tokens tokens, std::initializer_list<std::string_view> choices);
// Whether a declaration has __attribute__((name)), as __device__ and its kin expand to.
bool has_attribute(Tokens head, std::string_view name);
// On one line, with a space wherever the source had any gap.
std::string spell(Tokens tokens);

}  // namespace cukiln
