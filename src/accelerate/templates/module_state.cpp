#include "accelerate/templates/module_state.hpp"

#include <set>

#include "base/text.hpp"
#include "formats/mangled_name.hpp"
#include "formats/token_range.hpp"

namespace cukiln {
namespace {

// `static __device__ __var_used__ const int table[2] = {1,2};` gives the tokens up to `table`.
Tokens variable_declaration(Tokens line) {
  std::size_t end = 0;
  while (end < line.size() && !is_one_of(line[end].text, {"=", ";", "["})) {
    end = line[end] == "__attribute__" ? after_group(line, end + 1) : end + 1;
  }
  line = line.first(std::min(end, line.size()));
  return has_token(line, {"__device__", "__shared__", "__constant__", "__var_used__"}) ? line
                                                                                       : Tokens();
}

std::string_view declared_name(Tokens declaration) {
  for (std::size_t at = declaration.size(); at-- > 0;) {
    if (declaration[at] == ")" && !has_token(declaration, {"*"})) {  // A trailing attribute.
      while (at > 0 && declaration[at] != "__attribute__") --at;
    } else if (declaration[at].kind == TokenKind::name) {
      return declaration[at].text;
    }
  }
  return {};
}

// Dynamic shared memory is one region for all, whoever declares it. The host can write
// __constant__.
bool is_harmless(Tokens declaration) {
  if (has_token(declaration, {"__shared__"})) return has_token(declaration, {"extern"});
  const bool is_const = has_token(declaration, {"*"})
                            ? token_at(declaration, declaration.size() - 2) == "const"
                            : has_token(declaration, {"const"});
  return is_const && !has_token(declaration, {"__constant__", "volatile"});
}

std::string readable_name(std::string_view name) {
  // A static variable's name follows its module's id.
  const std::size_t id =
      name.starts_with("__nv_static_") ? name.find(template_module_id) : std::string_view::npos;
  const std::string symbol(
      id == std::string_view::npos
          ? name
          : name.substr(std::min(name.size(), id + template_module_id.size() + 1)));
  return replace_all(demangle(symbol).value_or(symbol),
                     fmt::format("_INTERNAL{}::", template_module_id), "");
}

// An empty parameter pack leaves a variable behind, whose type, such as __T458, is never declared.
class PackLeftovers {
 public:
  explicit PackLeftovers(std::string_view code) : code_(code) {}

  bool include(Tokens declaration) {
    const std::string_view type = token_at(declaration, declaration.size() - 2).text;
    if (!type.starts_with("__T") || token_at(declaration, declaration.size() - 3) != "__var_used__")
      return false;
    if (!types_.contains(type) && code_.data() + find_text(code_, type) == type.data())
      types_.insert(type);
    return types_.contains(type);
  }

 private:
  std::string_view code_;
  std::set<std::string_view> types_;
};

}  // namespace

Result<> check_no_state(std::string_view device_code, std::string_view forwarder_symbol) {
  if (!contains(device_code, forwarder_symbol))
    return fail("its types mean something else without the kernel's file");
  std::set<std::string_view> mutable_variables;
  PackLeftovers leftovers(device_code);
  for (std::string_view rest = device_code; !rest.empty();) {
    const std::string_view line = take_line(rest);
    const bool may_declare = contains(line, " __device__ ") || contains(line, "__shared__") ||
                             contains(line, "__constant__") || contains(line, "__var_used__");
    if (line.starts_with('#') || (!may_declare && mutable_variables.empty())) continue;
    const std::vector<Token> tokens = tokenize(line);
    const Tokens declaration = variable_declaration(tokens);
    for (const Token& token : Tokens(tokens).subspan(declaration.size())) {
      if (mutable_variables.contains(token.text))
        return fail("it uses the variable {}", readable_name(token.text));
    }
    if (declaration.empty() || is_harmless(declaration) || leftovers.include(declaration)) continue;
    // With a pointer to a function or an array, the name is not the last one.
    if (has_token(declaration, {"("}) && has_token(declaration, {"*"})) {
      const auto star = std::find(declaration.begin(), declaration.end(), "*");
      for (const Token& token : Tokens(star, declaration.end())) {
        if (token.kind == TokenKind::name) mutable_variables.insert(token.text);
      }
    } else {
      mutable_variables.insert(declared_name(declaration));
    }
  }
  return {};
}

}  // namespace cukiln
