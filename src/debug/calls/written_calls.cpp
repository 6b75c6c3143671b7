#include "debug/calls/written_calls.hpp"

#include <unordered_set>

#include "formats/cpp_lexer.hpp"
#include "formats/preprocessed.hpp"

namespace cukiln {
namespace {

// Longer lists of template arguments are not looked through.
constexpr std::size_t longest_list = 2000;

struct PlacedToken : Token {
  std::string_view file;
  std::uint32_t line = 0;
};

std::vector<PlacedToken> placed_tokens(std::string_view text) {
  std::vector<PlacedToken> tokens;
  CppLexer lexer(text);
  std::string_view file;
  std::uint32_t line = 1;
  const char* counted = text.data();
  for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
    line += static_cast<std::uint32_t>(std::count(counted, token.text.data(), '\n'));
    counted = token.text.data();
    if (token.kind != TokenKind::directive) {
      tokens.push_back({token, file, line});
    } else if (const auto marker = parse_line_marker(trim(token.text))) {
      if (!marker->file.empty()) file = marker->file;
      line = marker->line - 1;
    }
  }
  return tokens;
}

bool is_keyword_before_value(std::string_view word) {
  return is_one_of(word, {"return", "else", "do", "case", "throw", "template", "constexpr"});
}

class CallReader {
 public:
  explicit CallReader(std::string_view text)
      : tokens_(placed_tokens(text)), runtime_end_(text.data() + end_of_runtime_header(text)) {}

  WrittenCalls read() {
    find_definitions();
    for (std::size_t at = 1; at + 1 < tokens_.size(); ++at) {
      const PlacedToken& token = tokens_[at];
      if (token.file != file_) end_statement();
      if (statement_.first_line == 0) statement_.first_line = token.line;
      statement_.last_line = token.line;
      file_ = token.file;
      if (token.kind == TokenKind::name) read_name(at);
      if (token.kind == TokenKind::punctuation) read_punctuation(at);
    }
    end_statement();
    return std::move(calls_);
  }

 private:
  // After the bracket that closes the one at `at`; 0 if none does.
  [[nodiscard]] std::size_t after_list(std::size_t at, std::string_view close) const {
    const std::string_view open = tokens_[at].text;
    int depth = 0;
    for (const std::size_t end = std::min(at + longest_list, tokens_.size() - 1);
         at < end && tokens_[at] != ";"; ++at) {
      depth += static_cast<int>(tokens_[at] == open) - static_cast<int>(tokens_[at] == close);
      if (depth == 0) return at + 1;
    }
    return 0;
  }

  [[nodiscard]] bool follows_type(std::size_t at) const {
    const Token& before = tokens_[at - 1];
    return before.kind == TokenKind::name ? !is_keyword_before_value(before.text)
                                          : is_one_of(before.text, {">", "*", "&", "&&", "..."});
  }

  void find_definitions() {
    std::unordered_set<std::string_view> built_in;
    for (std::size_t at = 1; at + 1 < tokens_.size(); ++at) {
      const Token& name = tokens_[at];
      if (name.kind != TokenKind::name || tokens_[at + 1] != "(" ||
          !(follows_type(at) || tokens_[at - 1] == ")"))
        continue;
      const std::size_t after = after_list(at + 1, ")");
      if (after == 0 || !is_one_of(tokens_[after].text, {"{", "const", "noexcept", "->"})) continue;
      (name.text.data() < runtime_end_ ? built_in : functions_).insert(name.text);
    }
    for (const std::string_view name : built_in) functions_.erase(name);
    for (const std::string_view keyword :
         {"if", "for", "while", "switch", "catch", "constexpr", "decltype", "noexcept", "requires",
          "operator", "alignas", "__attribute__", "throw"})
      functions_.erase(keyword);
  }

  void read_name(std::size_t at) {
    const std::string_view name = tokens_[at].text;
    if (!functions_.contains(name)) return;
    if (follows_type(at) && is_one_of(tokens_[at + 1].text, {"=", ",", ";", ")", "{"})) {
      variables_.emplace_back(name, parentheses_.size() + (parentheses_.back() > 0 ? 1 : 0));
      return;
    }
    const std::size_t open = tokens_[at + 1] == "<" ? after_list(at + 1, ">") : at + 1;
    if (open == 0 || tokens_[open] != "(" ||
        (tokens_[at - 1].kind == TokenKind::name && follows_type(at)))
      return;
    const std::size_t after = after_list(open, ")");
    if (is_one_of(tokens_[after].text, {"{", "const", "noexcept", "->"}) &&
        parentheses_.back() == 0)
      return;
    const bool is_variable =
        !is_one_of(tokens_[at - 1].text, {".", "->", "::"}) &&
        std::any_of(variables_.begin(), variables_.end(),
                    [&](const auto& variable) { return variable.first == name; });
    auto& names = statement_.names;
    if (!is_variable && std::find(names.begin(), names.end(), name) == names.end())
      names.push_back(name);
  }

  // Braces with no ';' in them belong to an expression, as in f(T{}, x).
  [[nodiscard]] bool opens_block(std::size_t at) const {
    return tokens_[at - 1] == ")" || after_list(at, "}") == 0;
  }

  void read_punctuation(std::size_t at) {
    const Token& token = tokens_[at];
    int& open = parentheses_.back();
    if (token == "(" || (token == "{" && !opens_block(at))) {
      ++open;
    } else if (open > 0 && (token == ")" || token == "}")) {
      --open;
    } else if (token == "{" || token == "}" || (token == ";" && open == 0)) {
      if (token == "{") parentheses_.push_back(0);
      if (token == "}" && parentheses_.size() > 1) parentheses_.pop_back();
      std::erase_if(variables_,
                    [&](const auto& variable) { return variable.second > parentheses_.size(); });
      end_statement();
    }
  }

  void end_statement() {
    if (!statement_.names.empty() || statement_.last_line > statement_.first_line)
      calls_[file_].push_back(statement_);
    statement_ = {};
  }

  std::vector<PlacedToken> tokens_;
  const char* runtime_end_;
  std::unordered_set<std::string_view> functions_;
  std::vector<int> parentheses_{0};  // How many are open, in each level of braces.
  // Those in scope that have a function's name, with their levels.
  std::vector<std::pair<std::string_view, std::size_t>> variables_;
  std::string_view file_;
  WrittenStatement statement_;
  WrittenCalls calls_;
};

}  // namespace

WrittenCalls read_written_calls(std::string_view preprocessed) {
  return CallReader(preprocessed).read();
}

}  // namespace cukiln
