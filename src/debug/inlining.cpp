#include "debug/inlining.hpp"

#include "formats/cpp_lexer.hpp"
#include "formats/mangled_name.hpp"
#include "formats/preprocessed.hpp"
#include "formats/ptx_instruction.hpp"

namespace cukiln {
namespace {

bool is_always_inline(const Token& token) {
  return token == "always_inline" || token == "__always_inline__";
}

// For a lexer that is inside a declaration's attribute.
bool body_uses_carry(CppLexer lexer) {
  int braces = 0;
  for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
    const auto has = [&](std::string_view part) { return contains(token.text, part); };
    if (token.kind == TokenKind::literal &&
        (has(".cc.") || has("addc.") || has("subc.") || has("madc.")))
      return true;
    braces += static_cast<int>(token == "{") - static_cast<int>(token == "}");
    if (braces <= 0 && (token == ";" || token == "}")) break;
  }
  return false;
}

}  // namespace

Linkage read_linkage(std::string_view preprocessed, bool is_relocatable) {
  Linkage linkage{is_relocatable};
  if (!is_relocatable) return linkage;
  CppLexer lexer(preprocessed);
  Token before;
  Token previous;
  std::vector<std::string_view> names;  // In this declaration.
  std::set<NameSet*> lists;
  for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
    if (token.kind == TokenKind::directive) continue;
    linkage.has_explicit_instantiations |= previous == "template" && token != "<" &&
                                           !is_one_of(before.text, {"extern", ".", "->", "::"});
    if (previous == "operator" ||
        (previous.kind == TokenKind::name && (token == "(" || token == "<")))
      names.push_back(previous.text);
    if (is_always_inline(token)) lists.insert(&linkage.always_inlined);
    if (token == "weak" || token == "__weak__") lists.insert(&linkage.declared_weak);
    if (is_one_of(token.text, {";", "{", "}"})) {
      for (NameSet* list : std::exchange(lists, {})) {
        for (const std::string_view name : names) list->emplace(name);
      }
      names.clear();
    }
    before = std::exchange(previous, token);
  }
  return linkage;
}

bool has_function(const NameSet& names, std::string_view symbol) {
  const std::string base = function_name(std::string(symbol), true).base;
  const auto start = base.begin() + (base.starts_with('~') ? 1 : 0);
  return names.contains(std::string(start, std::find_if_not(start, base.end(), is_name_character)));
}

void remove_forced_inlining(std::string& preprocessed) {
  const bool has_carry = contains(preprocessed, ".cc.");
  CppLexer lexer(std::string_view(preprocessed).substr(end_of_runtime_header(preprocessed)));
  const auto blank = [&](const Token& first, const Token& last) {
    const char* const start = preprocessed.data();
    std::replace_if(
        preprocessed.begin() + (first.text.data() - start),
        preprocessed.begin() + (last.text.data() + last.text.size() - start),
        [](char c) { return c != '\n'; }, ' ');
  };
  int depth = -1;  // Of parentheses, in an __attribute__; -1 outside.
  Token before;
  Token previous;
  for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
    if (token == "__attribute__" || token == "__attribute") depth = 0;
    if (depth >= 0 && token == "(") ++depth;
    if (depth > 0 && token == ")" && --depth == 0) depth = -1;
    if (is_always_inline(token) && !(has_carry && body_uses_carry(lexer))) {
      if (depth == 2) blank(token, token);
      if (previous == "::" && is_one_of(before.text, {"gnu", "__gnu__"})) blank(before, token);
    }
    before = std::exchange(previous, token);
  }
}

Result<> check_calls_can_stay(const PtxModule& module) {
  PtxInstruction instruction;
  for (const PtxFunction& function : module.functions) {
    bool has_carry = false;
    for (const PtxStatement& statement : function.body) {
      if (statement.kind != PtxStatement::Kind::instruction ||
          !(statement.in_assembly || has_carry))
        continue;
      instruction.read(statement.text);
      const std::string_view name = instruction.operation();
      if ((is_one_of(name, {"addc", "subc", "madc"}) && !has_carry) ||
          (name == "ret" && statement.in_assembly && !function.is_kernel))
        return fail("the assembly `{}` in {} may count on being inlined", name,
                    function_name(std::string(function.name), true).base);
      has_carry = (has_carry && name != "call") || contains(instruction.opcode, ".cc.");
    }
  }
  return {};
}

}  // namespace cukiln
