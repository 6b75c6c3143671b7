// The declarations at namespace scope in preprocessed C++. It knows the usual forms, and declines
// on any other.
#pragma once

#include "base/result.hpp"
#include "base/text.hpp"
#include "formats/token_range.hpp"

namespace cukiln {

struct Declaration {
  enum class Kind : std::uint8_t {
    function,
    variable,
    type,               // A class, union or enumeration.
    using_declaration,  // Its name is the last part of what it names.
    other,              // An alias, a using-directive or an assertion.
  };

  Kind kind = Kind::other;
  Tokens tokens{};  // All of it, but for `extern "C"`.
  Words scope{};    // Its namespaces, without those that are inline or have no name.
  bool has_c_linkage = false;
  bool is_in_unnamed_namespace = false;
  std::size_t after_header = 0;  // Where the template's parameters end. 0 if it is none.
  // These index `tokens`. The two are equal unless the name is qualified.
  std::size_t qualifier = 0;
  std::size_t name = 0;
  bool is_specialisation = false;  // Or an explicit instantiation.
  Tokens parameters{};
  bool has_body = false;
  Words more_names{};  // Of further variables.

  [[nodiscard]] std::string_view name_text() const { return tokens[name].text; }
  // `dim3 block(32, 8);` is read as a function.
  [[nodiscard]] bool may_be_a_variable() const;
};

// Without the directives.
std::vector<Token> code_tokens(std::string_view text);
// The tokens must outlive the result.
Result<std::vector<Declaration>> read_declarations(Tokens tokens);

// The text must outlive it.
struct TailCode {
  static Result<TailCode> read(std::string_view text);
  TailCode(TailCode&&) = default;  // A copy's declarations would have the original's tokens.

  std::string_view text;
  std::vector<Token> tokens;
  std::vector<Declaration> declarations;

 private:
  explicit TailCode(std::string_view code) : text(code), tokens(code_tokens(code)) {}
};

bool is_class_key(const Token& token);
// The first token from `at` on that is no part of an attribute or an alignment.
std::size_t after_attributes(Tokens tokens, std::size_t at);

// What follows the keyword in `namespace a::b {`.
struct NamespaceOpening {
  Words names;
  bool is_inline = false;  // The last of them.
  std::size_t end = 0;     // After the brace.
};
std::optional<NamespaceOpening> read_namespace_opening(Tokens tokens, std::size_t keyword);

}  // namespace cukiln
