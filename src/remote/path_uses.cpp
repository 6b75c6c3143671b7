#include "remote/path_uses.hpp"

#include <set>

#include "formats/cpp_lexer.hpp"
#include "formats/preprocessed.hpp"
#include "remote/roots.hpp"

namespace cukiln {
namespace {

// What is known of the innermost pair of brackets.
struct Bracket {
  bool is_printing_call = false;
  bool in_stream_statement = false;
};

// Tells a name of the standard library from a member or a namespace's own that is spelled the same.
class Qualifiers {
 public:
  void pass(const Token& token) {
    std::shift_right(before_.begin(), before_.end(), 1);
    before_[0] = token;
  }

  [[nodiscard]] bool last_is_standard() const {
    if (before_[1].text != "::") return !is_one_of(before_[1].text, {".", "->", "template"});
    return before_[2].text == "std" ||
           (before_[2].kind != TokenKind::name && !before_[2].text.starts_with('>'));
  }

 private:
  std::array<Token, 3> before_{};
};

}  // namespace

PathUses find_path_uses(std::string_view preprocessed) {
  PathUses uses;
  std::vector<Bracket> open(1);
  std::string_view previous;
  Qualifiers qualifiers;
  // A literal that is only printed if one of these ends it.
  std::string_view pending;
  bool pending_is_argument = false;
  bool statement_has_typeid = false;
  CppLexer lexer(preprocessed);
  for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
    const std::string_view text = token.text;
    if (token.kind == TokenKind::directive) {
      const auto marker = parse_line_marker(trim(text));
      if (marker && !marker->file.empty()) uses.markers.push_back(marker->file);
      if (!marker && contains(text, "/")) uses.pragmas.push_back(text);
      continue;
    }
    if (!pending.empty()) {
      const bool ends =
          pending_is_argument ? is_one_of(text, {",", ")"}) : is_one_of(text, {"<<", ";"});
      (ends ? uses.printed : uses.computed_with).push_back(std::exchange(pending, {}));
    }
    if (token.kind == TokenKind::literal && text.find('/') != std::string_view::npos) {
      const bool is_narrow = text.size() > 2 && text.starts_with('"') && text.ends_with('"');
      const std::string_view content = is_narrow ? text.substr(1, text.size() - 2) : text;
      pending_is_argument = previous == "," && open.back().is_printing_call;
      if (is_narrow &&
          (pending_is_argument || (previous == "<<" && open.back().in_stream_statement))) {
        pending = content;
      } else {
        uses.computed_with.push_back(content);
      }
    } else if (token.kind == TokenKind::name) {
      if (text.starts_with("__builtin_"))
        uses.asks_for_callers_path |=
            is_one_of(text, {"__builtin_FILE", "__builtin_COLUMN", "__builtin_source_location"});
      statement_has_typeid |= text == "typeid";
      uses.reads_type_names |= statement_has_typeid && text == "name" && previous == ".";
    } else if (is_one_of(text, {"(", "[", "{"})) {
      open.push_back({text == "(" && qualifiers.last_is_standard() &&
                      is_one_of(previous, {"__assert_fail", "__assertfail", "printf", "fprintf"})});
    } else if (is_one_of(text, {")", "]", "}"})) {
      if (open.size() > 1) open.pop_back();
    } else if (text == "<") {  // The commas that follow may be those of template arguments.
      open.back() = {};
    } else if (text == "<<") {
      open.back().in_stream_statement |=
          qualifiers.last_is_standard() && is_one_of(previous, {"cerr", "cout", "clog"});
    } else if (is_one_of(text, {";", ","})) {
      open.back().in_stream_statement = false;
      statement_has_typeid &= text == ",";
    }
    previous = text;
    qualifiers.pass(token);
  }
  if (!pending.empty()) uses.computed_with.push_back(pending);
  return uses;
}

}  // namespace cukiln
