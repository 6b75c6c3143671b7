#include "prefix/leading_includes.hpp"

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

// gcc can warn of a comment that opens another, goes on in the next line, or has a
// character that turns the direction of text.
bool has_suspect_comment(std::string_view text) {
  for (std::size_t at = 0; (at = text.find("/*", at)) != std::string_view::npos; at += 2) {
    if (text.find("/*", at + 2) < text.find("*/", at + 2)) return true;
  }
  const bool has_marks = contains(text, "\xE2\x80") || contains(text, "\xE2\x81");
  while (!has_marks && !text.empty()) {
    const std::string_view line = trim(take_line(text));
    if (line.ends_with('\\') && contains(line, "//")) return true;
  }
  return has_marks;
}

}  // namespace

Result<LeadingIncludes> LeadingIncludes::read(std::string_view source) {
  source = without_byte_order_mark(source);
  const std::string_view head = source.substr(0, prefix_size(source));
  if (contains(head, "??") || contains(replace_all(head, "\r\n", ""), "\r") ||
      source.substr(0, source.find_last_not_of(" \t\r\n") + 1).ends_with('\\'))
    return decline(because::source, "the source has a trigraph, or an unusual end of a line");
  LeadingIncludes leading;
  leading.tail = source.substr(head.size());
  leading.tail_line += static_cast<unsigned>(std::count(head.begin(), head.end(), '\n'));
  leading.searches_unknown_names = contains(source, "__has_include");
  leading.tail_has_includes = contains(leading.tail, "%:") || contains(leading.tail, "??") ||
                              contains(replace_all(leading.tail, "\r\n", ""), "\r");
  const char* done = head.data();
  CppLexer lexer(source);
  for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
    if (token.kind != TokenKind::directive) continue;
    const bool is_leading = token.text.data() < leading.tail.data();
    if (is_leading) {
      leading.text.append(std::count(done, token.text.data(), '\n'), '\n')
          .append(token.text.substr(0, token.text.find_last_not_of('\r') + 1));
      done = token.text.data() + token.text.size();
    }
    if (!includes_a_file(directive_name(token.text))) continue;
    const std::string_view operand = directive_operand(token.text);
    if (operand.starts_with('"'))
      leading.quoted_includes.emplace_back(operand.substr(1, operand.find('"', 1) - 1));
    leading.searches_unknown_names |= operand.find_first_of("\"<") != 0;
    leading.tail_has_includes |= !is_leading;
  }
  if (has_suspect_comment(head)) leading.text = head;
  if (!leading.text.empty() && !leading.text.ends_with('\n')) leading.text += '\n';
  return leading;
}

}  // namespace cukiln
