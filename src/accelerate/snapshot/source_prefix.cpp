#include "accelerate/snapshot/source_prefix.hpp"

#include <utility>

#include "formats/cpp_lexer.hpp"

namespace cukiln {
namespace {

bool includes_a_file(std::string_view name) {
  return is_one_of(name, {"include", "include_next", "import", "embed"});
}

std::size_t prefix_size(std::string_view source) {
  std::size_t size = 0;
  int depth = 0;
  bool included = false;
  CppLexer lexer(source);
  for (Token token = lexer.next(); token.kind == TokenKind::directive; token = lexer.next()) {
    const std::string_view name = directive_name(token.text);
    if (name == "line" || (!name.empty() && is_digit(name.front()))) break;
    depth += static_cast<int>(name.starts_with("if")) - static_cast<int>(name == "endif");
    included = included || includes_a_file(name);
    if (depth == 0 && std::exchange(included, false)) {
      size = std::min<std::size_t>(source.size(), token.text.end() - source.begin() + 1);
    }
  }
  return size;
}

// gcc can warn of a comment that opens another, goes on in the next line, has a trigraph, or has a
// character that turns the direction of text.
bool has_suspect_comment(std::string_view text) {
  for (std::size_t at = 0; (at = text.find("/*", at)) != std::string_view::npos; at += 2) {
    if (text.find("/*", at + 2) < text.find("*/", at + 2)) return true;
  }
  const bool has_marks =
      contains(text, "??") || contains(text, "\xE2\x80") || contains(text, "\xE2\x81");
  while (!has_marks && !text.empty()) {
    const std::string_view line = trim(take_line(text));
    if (line.ends_with('\\') && contains(line, "//")) return true;
  }
  return has_marks;
}

}  // namespace

SourcePrefix split_source(std::string_view source) {
  source = without_byte_order_mark(source);
  SourcePrefix prefix;
  prefix.text = source.substr(0, prefix_size(source));
  prefix.tail = source.substr(prefix.text.size());
  prefix.tail_line +=
      static_cast<unsigned>(std::count(prefix.text.begin(), prefix.text.end(), '\n'));

  bool lines_matter = contains(prefix.text, "__LINE__") || has_suspect_comment(prefix.text);
  for (const Token& token : tokenize(prefix.text)) {
    const std::string_view name = directive_name(token.text);
    const std::string_view operand = directive_operand(token.text);
    prefix.essence.append(trim(token.text)).push_back('\n');
    if (includes_a_file(name)) {
      if (operand.starts_with('"'))
        prefix.quoted_includes.emplace_back(operand.substr(1, operand.find('"', 1) - 1));
      prefix.searches_unknown_names |= operand.find_first_of("\"<") != 0;
    } else if (name == "if" || name == "elif") {
      prefix.searches_unknown_names |= contains(operand, "\"") || contains(prefix.text, "__has_");
    } else {
      lines_matter |= !is_one_of(name, {"define", "undef", "ifdef", "ifndef", "else", "endif"});
    }
  }
  if (lines_matter) prefix.essence = prefix.text;

  // A carriage return alone ends a line for gcc, and "%:" is a '#'; the lexer knows neither.
  prefix.tail_needs_headers = contains(prefix.tail, "pop_macro") || contains(prefix.tail, "%:") ||
                              contains(replace_all(source, "\r\n", ""), "\r");
  for (const Token& token : tokenize(prefix.tail)) {
    prefix.tail_needs_headers |=
        token.kind == TokenKind::directive && includes_a_file(directive_name(token.text));
  }
  return prefix;
}

}  // namespace cukiln
