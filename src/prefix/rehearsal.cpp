#include "prefix/rehearsal.hpp"

#include <set>

#include "formats/preprocessed.hpp"

namespace cukiln {
namespace {

using Kind = Declaration::Kind;

constexpr std::string_view wrapper = "cukiln_neutral_rehearsal";

bool ends_with_return(Tokens function) {
  std::size_t at = function.size() - 2;
  if (function[at] != ";") return false;
  while (!is_one_of(function[at - 1].text, {";", "{", "}"})) --at;
  return function[at] == "return";
}

class RehearsalWriter {
 public:
  RehearsalWriter(const LibraryNames& library, std::string_view tail)
      : library_(library), passed_(tail.data()) {}

  std::string write(const std::vector<Declaration>& declarations) {
    text_ = fmt::format("# 1 \"{}.h\"\nnamespace {} {{}}\n", wrapper, wrapper);
    for (const Declaration& one : declarations) {
      const std::size_t depth = library_depth(library_, one.scope);
      const bool renames = one.is_specialisation && one.kind == Kind::function &&
                           one.qualifier == one.name && depth == one.scope.size() &&
                           !is_own(one.scope, one.name_text());
      if (renames && !one.has_body) continue;
      if (depth < one.scope.size()) {
        own_.emplace(depth > 0 ? one.scope[depth - 1] : "", one.scope[depth]);
      } else if (!renames && (one.kind != Kind::other || token_at(one.tokens, 2) == "=")) {
        own_.emplace(depth > 0 ? one.scope.back() : "",
                     one.kind == Kind::other ? one.tokens[1].text : one.name_text());
      }
      open_namespaces(one.scope, depth);
      copy_declaration(one, renames);
      text_.append(one.scope.size() + 1, '}').push_back('\n');
    }
    return std::move(text_);
  }

 private:
  [[nodiscard]] bool is_own(const Words& scope, std::string_view name) const {
    return own_.contains({scope.empty() ? "" : scope.back(), std::string(name)});
  }

  // Each of the library's namespaces gets a wrapper, which sees those around it.
  void open_namespaces(const Words& scope, std::size_t depth) {
    std::string path = "::";
    std::string directives;
    for (std::size_t level = 0; level < depth; ++level) {
      text_ += fmt::format("namespace {} {{}} namespace {} {{ ", wrapper, scope[level]);
      directives += fmt::format("using namespace {}{}; ", path, wrapper);
      path += scope[level] + "::";
    }
    text_ += fmt::format("namespace {} {{ {}", wrapper, directives);
    for (std::size_t level = depth; level < scope.size(); ++level)
      text_ += fmt::format("namespace {} {{ ", scope[level]);
  }

  // What stands between the last token and this one.
  void pass_to(const Token& token) {
    const std::string_view gap(std::exchange(passed_, token.text.end()), token.text.begin());
    if (!gap.empty()) text_ += contains(gap, "\n") ? '\n' : ' ';
    for (std::string_view rest = gap; contains(rest, "#");) {
      const std::string_view line = trim(take_line(rest));
      if (const auto marker = parse_line_marker(line)) {
        text_ += fmt::format("# 1 \"{}.h\"{}\n", wrapper, marker->is_system() ? " 3" : "");
      } else if (line.starts_with('#')) {
        text_.append(line).push_back('\n');
      }
    }
  }

  // A specialisation of the library's template becomes a function of its own.
  void copy_declaration(const Declaration& one, bool renames) {
    const Tokens tokens = one.tokens;
    const bool needs_inline =
        one.kind == Kind::function && one.has_body &&
        (one.after_header == 0 || one.is_specialisation) &&
        !has_token(tokens.first(one.name), {"inline", "__inline__", "__inline"});
    std::size_t start = one.after_header;
    while (token_at(tokens, start) == "[") start = after_group(tokens, start);
    for (std::size_t at = renames ? one.after_header : 0; at < tokens.size();) {
      pass_to(tokens[at]);
      if (at == start && needs_inline) text_ += " inline ";
      if (at + 1 == tokens.size() && one.has_body && one.name_text() == "main" &&
          !ends_with_return(tokens))
        text_ += "return 0;";
      if (renames && at == one.name) renamed_.push_back(with_arguments(tokens, at));
      at = copy_token(tokens, at);
    }
  }

  // Gives the index of the next. A kernel becomes a function that either side can call.
  std::size_t copy_token(Tokens tokens, std::size_t at) {
    const Token& token = tokens[at];
    if (token == "__attribute__") {
      const std::string_view name = token_at(tokens, at + 3).text;
      if (name == "global") text_ += "__attribute__((device)) __attribute__((host))";
      if (is_one_of(name, {"global", "launch_bounds", "grid_constant", "cluster_dims", "maxnreg",
                           "block_size"}))
        return after_group(tokens, at + 1);
    }
    if (token == "<<" && token_at(tokens, at + 1) == "<") return after_launch(tokens, at);
    for (std::size_t index = 0; index < renamed_.size(); ++index) {
      const Tokens name = renamed_[index];
      if (token != name[0].text || spell(with_arguments(tokens, at)) != spell(name)) continue;
      const bool is_qualified = token_at(tokens, at - 1) == "::";
      text_ += fmt::format("{0}{1}_{2}", is_qualified ? fmt::format("{}::", wrapper) : "", wrapper,
                           index);
      return at + name.size();
    }
    if (token.kind == TokenKind::name && token_at(tokens, at - 1) == "::" &&
        token_at(tokens, at - 2) != ">") {
      const Token before = token_at(tokens, at - 2);
      const bool is_namespace = is_listed(library_.namespaces, before.text);
      const bool is_global =
          before.kind != TokenKind::name || before.text.end() != tokens[at - 1].text.begin();
      if ((is_namespace || is_global) &&
          own_.contains({std::string(is_namespace ? before.text : ""),
                         std::string(token_at(tokens, token == "template" ? at + 1 : at).text)}))
        text_ += fmt::format("{}::", wrapper);
    }
    text_ += token.text;
    return at + 1;
  }

  static std::size_t after_launch(Tokens tokens, std::size_t at) {
    while (at < tokens.size() && !(tokens[at] == "(" && tokens[at - 1] == ">" &&
                                   tokens[at - 2] == ">" && token_at(tokens, at - 3) == ">"))
      at = after_token(tokens, at);
    return at;
  }

  const LibraryNames& library_;
  const char* passed_;
  std::string text_;
  std::set<std::pair<std::string, std::string>> own_;  // The innermost namespace, and a name in it.
  std::vector<Tokens> renamed_;
};

}  // namespace

std::string write_rehearsal(const LibraryNames& library, const TailCode& tail) {
  return RehearsalWriter(library, tail.text).write(tail.declarations);
}

Result<> check_can_rehearse(const TailCode& tail) {
  bool has_kernel = false;
  for (const Declaration& one : tail.declarations) {
    const Tokens head = one.tokens.first(one.name);
    has_kernel |= one.kind == Kind::function && has_attribute(head, "global");
    const auto defines_it = [&](const Declaration& other) {
      return other.kind == Kind::function && other.has_body && other.scope == one.scope &&
             other.name_text() == one.name_text();
    };
    if ((has_attribute(head, "device") || has_attribute(head, "constant")) &&
        one.may_be_a_variable() &&
        (one.kind == Kind::variable ||
         std::none_of(tail.declarations.begin(), tail.declarations.end(), defines_it)))
      return decline(because::source, "{} {} a variable on the device", printable(one.name_text()),
                     one.kind == Kind::variable ? "is" : "may be");
  }
  return has_kernel ? Result<>() : decline(because::not_applicable);
}

}  // namespace cukiln
