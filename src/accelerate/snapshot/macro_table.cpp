#include "accelerate/snapshot/macro_table.hpp"

#include <map>
#include <set>

#include "formats/cpp_lexer.hpp"
#include "formats/preprocessed.hpp"

namespace cukiln {
namespace {

constexpr unsigned largest_counter = 100'000;

std::string_view macro_name(std::string_view directive) {
  return CppLexer(directive_operand(directive)).next().text;
}

struct History {
  std::map<std::string_view, std::string_view> predefined;  // By the compiler and its flags.
  std::set<std::string_view> from_system_headers;           // Whole definitions.
  std::optional<unsigned> counter;
};

History read_history(std::string_view text) {
  History history;
  LineMarker place;
  while (!text.empty()) {
    const std::string_view line = trim(take_line(text));
    if (const auto marker = parse_line_marker(line)) {
      place = *marker;
    } else if (line.starts_with("#undef ") && place.file.starts_with('<')) {
      history.predefined.erase(macro_name(line));
    } else if (line.starts_with("#define ") && place.file.starts_with('<')) {
      history.predefined[macro_name(line)] = line;
    } else if (line.starts_with("#define ") && place.is_system()) {
      history.from_system_headers.insert(line);
    } else if (line.starts_with("#define ")) {
      history.from_system_headers.erase(line);
    } else if (constexpr std::string_view probe = "cukiln_counter "; line.starts_with(probe)) {
      history.counter = parse_number<unsigned>(line.substr(probe.size()));
    }
  }
  return history;
}

}  // namespace

Result<std::string> make_macro_replay(std::string_view history_text, std::string_view final_table) {
  History history = read_history(history_text);
  if (!history.counter || *history.counter > largest_counter)
    return fail("__COUNTER__ cannot be restored");
  // What a system header's macro expands to is exempt from warnings, so each keeps its origin.
  std::string system;
  std::string user;
  while (!final_table.empty()) {
    const std::string_view line = trim(take_line(final_table));
    if (!line.starts_with("#define ") || line.ends_with('\\')) return fail("a macro spans lines");
    const auto predefined = history.predefined.find(macro_name(line));
    if (predefined != history.predefined.end() && predefined->second == line) {
      history.predefined.erase(predefined);
    } else {
      (history.from_system_headers.contains(line) ? system : user).append(line).push_back('\n');
    }
  }
  std::string replay = "# 1 \"<system macros>\" 3\n";
  for (const auto& [name, definition] : history.predefined)
    replay += fmt::format("#undef {}\n", name);
  for (unsigned i = 0; i < *history.counter; ++i) replay += "#if __COUNTER__\n#endif\n";
  return replay + system + "# 1 \"<macros>\"\n" + user;
}

std::string repeat_poison_pragmas(std::string_view header) {
  std::string pragmas;
  if (!contains(header, "poison")) return pragmas;
  for (const Token& token : tokenize(header)) {
    if (token.kind != TokenKind::directive || directive_name(token.text) != "pragma") continue;
    const std::vector<Token> words = tokenize(directive_operand(token.text));
    for (std::size_t i = 2; i < words.size() && words[1] == "poison"; ++i) {
      pragmas += fmt::format("#ifndef {0}\n#pragma GCC poison {0}\n#endif\n", words[i].text);
    }
  }
  return pragmas;
}

}  // namespace cukiln
