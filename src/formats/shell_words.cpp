#include "formats/shell_words.hpp"

namespace cukiln {
namespace {

constexpr std::string_view operators = "|&;<>()$`\n";
constexpr std::string_view pattern_characters = "*?[{";

// `rest` starts after the opening quote.
Result<> read_double_quoted(std::string_view& rest, const Environment& variables,
                            std::string& word) {
  while (!rest.empty()) {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (c == '"') return {};
    if (c == '`') return fail("it has a command substitution");
    if (c == '$') {
      const auto* end = std::find_if_not(rest.begin(), rest.end(), is_name_character);
      const auto value = variables.find({rest.begin(), end});
      if (!value) return fail("it expands a variable");
      word += *value;
      rest = {end, rest.end()};
    } else if (c == '\\' && rest.find_first_of("$`\"\\") == 0) {
      word += rest.front();
      rest.remove_prefix(1);
    } else {
      word += c;
    }
  }
  return fail("it has an unclosed quote");
}

// `rest` starts after the '$'. Any other value might be split, or taken for a pattern.
bool skip_empty_variable(std::string_view& rest, const Environment& variables) {
  const std::size_t brace = rest.starts_with('{') ? 1 : 0;
  const auto* end = std::find_if_not(rest.begin() + brace, rest.end(), is_name_character);
  if (variables.find({rest.begin() + brace, end}) != "" ||
      (brace == 1 && (end == rest.end() || *end != '}')))
    return false;
  rest = {end + brace, rest.end()};
  return true;
}

Result<std::string> read_word(std::string_view& rest, const Environment& variables,
                              Patterns patterns) {
  if (rest.front() == '~' || rest.front() == '#')
    return fail("a word starts with {}", rest.front());
  std::string word;
  while (!rest.empty() && rest.front() != ' ' && rest.front() != '\t') {
    const char c = rest.front();
    rest.remove_prefix(1);
    if (c == '"') {
      TRY(read_double_quoted(rest, variables, word));
    } else if (c == '\'') {
      const std::size_t end = rest.find('\'');
      if (end == std::string_view::npos) return fail("it has an unclosed quote");
      word += rest.substr(0, end);
      rest.remove_prefix(end + 1);
    } else if (c == '\\') {
      if (rest.empty() || rest.front() == '\n') return fail("it continues on another line");
      word += rest.front();
      rest.remove_prefix(1);
    } else if (c == '$' && !word.empty() && skip_empty_variable(rest, variables)) {
      continue;
    } else if (operators.find(c) != std::string_view::npos ||
               (patterns == Patterns::refused &&
                pattern_characters.find(c) != std::string_view::npos)) {
      return fail("it has an unquoted {}", c);
    } else {
      word += c;
    }
  }
  return word;
}

}  // namespace

Result<Words> split_shell_words(std::string_view line, const Environment& variables,
                                Patterns patterns) {
  Words words;
  for (;;) {
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(" \t")));
    if (line.empty()) return words;
    words.push_back(TRY(read_word(line, variables, patterns)));
  }
}

std::string join_shell_words(const Words& words) {
  Words quoted;
  for (const std::string& word : words) {
    const bool plain = !word.empty() && std::all_of(word.begin(), word.end(), [](char c) {
      return is_name_character(c) ||
             std::string_view("-+=/.,:@%").find(c) != std::string_view::npos;
    });
    quoted.push_back(plain ? word : "'" + replace_all(word, "'", R"('\'')") + "'");
  }
  return join(quoted, " ");
}

}  // namespace cukiln
