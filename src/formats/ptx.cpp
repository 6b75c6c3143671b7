#include "formats/ptx.hpp"

#include <optional>

#include "base/text.hpp"

namespace cukiln {
namespace {

std::string_view take_word(std::string_view& text) {
  text = trim(text);
  const std::string_view word = text.substr(0, text.find_first_of(" \t([;=", 1));
  text.remove_prefix(word.size());
  return word;
}

std::optional<PtxSymbol> parse_declaration(std::string_view line) {
  if (!line.starts_with('.')) return std::nullopt;
  std::optional<PtxSymbol::Kind> kind;
  bool is_extern = false;
  for (std::string_view rest = line; !trim(rest).empty();) {
    const std::string_view word = take_word(rest);
    if (word.starts_with('(')) {  // A return value or an attribute.
      if (!word.ends_with(')')) rest.remove_prefix(std::min(rest.size() - 1, rest.find(')')) + 1);
    } else if (word == ".extern") {
      is_extern = true;
    } else if (word == ".entry") {
      kind = PtxSymbol::Kind::kernel;
    } else if (word == ".func") {
      kind = PtxSymbol::Kind::function;
    } else if (is_one_of(word, {".global", ".const", ".shared", ".tex"})) {
      kind = PtxSymbol::Kind::variable;
    } else if (!word.starts_with('.') && !is_digit(word.front())) {
      if (!kind) break;
      return PtxSymbol{*kind, word, is_extern, line};
    }
  }
  return std::nullopt;
}

// Appends a ".b8 1,2,3" row's bytes.
bool decode_row(std::string_view line, std::string& bytes) {
  if (!line.starts_with(".b8 ")) return false;
  std::string row;
  for (const std::string& field : split(line.substr(4), ',')) {
    const auto value = parse_number<unsigned char>(field);
    if (!value) return false;
    row += static_cast<char>(*value);
  }
  bytes += row;
  return true;
}

std::string encode_rows(std::string_view bytes, std::size_t row_size) {
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    text += i % row_size == 0 ? ".b8 " : ",";
    text += std::to_string(static_cast<unsigned char>(bytes[i]));
    if ((i + 1) % row_size == 0 || i + 1 == bytes.size()) text += '\n';
  }
  return text;
}

}  // namespace

std::vector<PtxSymbol> ptx_symbols(std::string_view ptx) {
  std::vector<PtxSymbol> symbols;
  while (!ptx.empty()) {
    std::string_view line = take_line(ptx);
    // Newer printers put a comment and a tab before the first declaration of a group.
    if (starts_with_one_of(trim(line), {".extern ", ".visible ", ".weak "})) line = trim(line);
    if (const auto symbol = parse_declaration(line)) symbols.push_back(*symbol);
  }
  return symbols;
}

std::map<std::string, std::map<std::string, long>> ptx_opcode_counts(std::string_view ptx) {
  std::map<std::string, std::map<std::string, long>> counts;
  std::string function;
  while (!ptx.empty()) {
    std::string_view line = take_line(ptx);
    if (const auto symbol = parse_declaration(line)) function = symbol->name;
    line = trim(line);
    if (line.starts_with('@')) take_word(line);
    const std::string_view opcode = take_word(line);
    if (!opcode.empty() && opcode.front() >= 'a' && opcode.front() <= 'z' && !function.empty()) {
      ++counts[function][std::string(opcode)];
    }
  }
  return counts;
}

Result<std::string> change_debug_strings(
    std::string_view ptx, std::string_view wanted,
    const std::function<Result<std::string>(std::string_view)>& change) {
  const std::size_t section = find_text(ptx, "\t.section\t.debug_str");
  if (section == std::string_view::npos) return std::string(ptx);
  std::string result(ptx.substr(0, section));
  for (std::string_view rest = ptx.substr(section); !rest.empty();) {
    const std::string_view start = rest;
    std::string bytes;
    std::size_t row_size = 0;
    for (std::string_view after = rest; decode_row(take_line(after), bytes); rest = after) {
      if (row_size == 0) row_size = bytes.size();
    }
    if (bytes.empty()) take_line(rest);
    const std::string_view original = start.substr(0, start.size() - rest.size());
    if (!contains(bytes, wanted)) {
      result += original;
    } else if (row_size == bytes.size() || encode_rows(bytes, row_size) != original) {
      return fail("this compiler lays out debug strings in an unknown way");
    } else {
      result += encode_rows(TRY(change(bytes)), row_size);
    }
  }
  return result;
}

}  // namespace cukiln
