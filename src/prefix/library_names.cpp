#include "prefix/library_names.hpp"

#include <map>
#include <set>
#include <unordered_set>

#include "prefix/declarations.hpp"

namespace cukiln {
namespace {

constexpr std::uint32_t any_number = UINT32_MAX;

// After any other word, a name is being declared.
bool may_precede_an_expression(const Token& token) {
  // clang-format off
  return token.kind != TokenKind::name ||
         is_one_of(token.text, {"return", "else", "do", "case", "throw", "new", "delete", "sizeof",
                                "template", "requires", "co_await", "co_yield", "co_return", "and",
                                "or", "not", "xor", "compl", "bitand", "bitor", "not_eq", "and_eq",
                                "or_eq", "xor_eq", "__extension__", "__real__", "__imag__"});
  // clang-format on
}

class LibraryScan {
 public:
  explicit LibraryScan(std::string_view text) : tokens_(code_tokens(text)) {}

  Result<LibraryNames> run() {
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (tokens_[at].kind == TokenKind::name) {
        at = TRY(pass_word(at));
      } else if (tokens_[at] == "{") {
        open_brace(at);
      } else if (tokens_[at] == "}" && blocks_.size() > 1) {
        blocks_.pop_back();
      }
    }
    if (blocks_.size() > 1 || !is_one_of(token(tokens_.size() - 1).text, {";", "}"}))
      return decline(because::source, "the headers end inside a declaration");
    TRY(check_friends());
    LibraryNames names{{namespaces_.begin(), namespaces_.end()},
                       {},
                       {class_paths_.begin(), class_paths_.end()},
                       {},
                       {open_names_.begin(), open_names_.end()},
                       {kernels_.begin(), kernels_.end()},
                       {constexpr_functions_.begin(), constexpr_functions_.end()},
                       {inline_names_.begin(), inline_names_.end()},
                       {aligned_externs_.begin(), aligned_externs_.end()}};
    for (const auto& [name, most] : calls_) names.calls.push_back({std::string(name), most});
    for (const auto& [path, name] : function_paths_) {
      if (mentioned_.contains(name)) names.used_function_paths.push_back(path);
    }
    return names;
  }

 private:
  struct Block {
    std::optional<Words> scope;  // Nothing inside a class or a function.
    std::string_view class_name{};
    std::vector<std::string_view> members{};     // A call that finds one looks no further.
    std::vector<std::string_view> brought_in{};  // By `using`, which hides the members again.
  };

  [[nodiscard]] Token token(std::size_t at) const { return token_at(tokens_, at); }

  void open_brace(std::size_t at) {
    const bool is_linkage = token(at - 2) == "extern" && token(at - 1).kind == TokenKind::literal;
    blocks_.push_back({is_linkage ? blocks_.back().scope : std::nullopt, coming_class_});
    coming_class_ = {};
  }

  // Gives the index of the last token that it has dealt with.
  Result<std::size_t> pass_word(std::size_t at) {
    const Token& word = tokens_[at];
    if (const auto opening = read_namespace_opening(tokens_, at)) {
      open_namespace(*opening);
      return opening->end - 1;
    }
    if (word == "template") {
      parameters_end_ = std::max(parameters_end_, after_angles(tokens_, at + 1).value_or(0));
    } else if (is_class_key(word)) {
      note_class(at);
    } else if (word == "extern") {
      note_extern(at);
    } else if (word == "using") {
      note_using(at);
    } else if (word == "friend") {
      note_friend(at);
    } else if (word == "global" && token(at - 3) == "__attribute__") {
      add_function_names(signature_around(at - 3), kernels_);
    } else if (word == "constexpr" || word == "consteval") {
      note_constexpr(at);
    } else if (word == "virtual") {
      TRY(check_virtual(at));
    } else if (token(at - 1) != "." && token(at - 1) != "->") {
      note_name(at);
    }
    return at;
  }

  void open_namespace(const NamespaceOpening& opening) {
    if (opening.is_inline && !opening.names.empty()) inline_names_.insert(opening.names.back());
    Words scope = blocks_.back().scope.value_or(Words{});
    for (const std::string& name : opening.names) {
      namespaces_.insert(name);
      if (!inline_names_.contains(name)) scope.push_back(name);
    }
    blocks_.push_back({scope});
  }

  void note_class(std::size_t key) {
    const std::size_t at = after_attributes(tokens_, key + 1);
    const Token name = token(at);
    const Token next = token(at + 1);
    if (name.kind != TokenKind::name || is_class_key(name) || next == "::") return;
    const bool is_parameter = key < parameters_end_ && tokens_[key] == "class" &&
                              is_one_of(token(key - 1).text, {"<", ",", ">"});
    if (is_parameter) return;
    if (const auto& scope = blocks_.back().scope) class_paths_.insert(path_of(*scope, name.text));
    const bool may_have_body = is_one_of(next.text, {"{", ":", "final", "<"});
    if (may_have_body) coming_class_ = name.text;
    const bool is_enumeration = tokens_[key] == "enum" || token(key - 1) == "enum";
    if (!may_have_body || (is_enumeration && next == ":")) open_names_.emplace(name.text);
  }

  void note_constexpr(std::size_t at) {
    const auto& scope = blocks_.back().scope;
    std::set<std::string_view> names;
    if (scope) add_function_names(signature_around(at), names);
    for (const std::string_view name : names) constexpr_functions_.insert(path_of(*scope, name));
  }

  void note_using(std::size_t at) {
    if (blocks_.back().scope) return;
    for (; at < tokens_.size() && !is_one_of(tokens_[at].text, {";", "="}); ++at) {
      if (is_one_of(token(at + 1).text, {";", ","}))
        blocks_.back().brought_in.push_back(tokens_[at].text);
    }
  }

  void note_extern(std::size_t at) {
    const bool is_aligned = has_token(signature_around(at), {"aligned", "__aligned__", "alignas"});
    while (at < tokens_.size() && !is_one_of(tokens_[at].text, {";", "{"})) {
      if (tokens_[at].kind == TokenKind::name && token(at + 1) != "(")
        open_names_.emplace(tokens_[at].text);
      if (is_aligned && token(at + 1) == "[") aligned_externs_.emplace(tokens_[at].text);
      at = after_token(tokens_, at);
    }
  }

  void note_name(std::size_t at) {
    const std::string_view name = tokens_[at].text;
    const Token next = token(at + 1);
    const bool has_bracket = next == "(" || next == "<";
    if (has_bracket && !may_precede_an_expression(token(at - 1))) {
      if (const auto& scope = blocks_.back().scope) {
        function_paths_[path_of(*scope, name)] = name;
      } else if (next == "(" && !has_token(signature_around(at), {"friend", "extern"})) {
        blocks_.back().members.push_back(name);
      }
      return;
    }
    mentioned_.insert(name);
    // A qualified name is bound where it stands.
    if (!has_bracket || token(at - 1) == "::" || is_member(name)) return;
    std::uint32_t& most = calls_[name];
    if (most != any_number)
      most = std::max(most, count_arguments(after_angles(tokens_, at + 1).value_or(at + 1)));
  }

  [[nodiscard]] bool is_member(std::string_view name) const {
    const auto is_among = [&](auto Block::*list) {
      return std::any_of(blocks_.begin(), blocks_.end(), [&](const Block& block) {
        return std::find((block.*list).begin(), (block.*list).end(), name) != (block.*list).end();
      });
    };
    return is_among(&Block::members) && !is_among(&Block::brought_in);
  }

  // A comma between template arguments counts too.
  [[nodiscard]] std::uint32_t count_arguments(std::size_t open) const {
    if (token(open) != "(") return any_number;
    std::uint32_t count = 1;
    for (std::size_t at = open + 1; at < tokens_.size() && tokens_[at] != ")";
         at = after_token(tokens_, at)) {
      if (tokens_[at] == "...") return any_number;
      count += static_cast<std::uint32_t>(tokens_[at] == ",");
    }
    return count;
  }

  // From the word at `at` to the ends of its declaration's first line, on both sides.
  [[nodiscard]] Tokens signature_around(std::size_t at) const {
    std::size_t start = at;
    while (start > 0 && !is_one_of(tokens_[start - 1].text, {";", "{", "}"})) --start;
    while (at < tokens_.size() && !is_one_of(tokens_[at].text, {";", "{"}))
      at = after_token(tokens_, at);
    return Tokens(tokens_).subspan(start, std::min(at + 1, tokens_.size()) - start);
  }

  static bool can_be_evaluated(Tokens signature) {
    return has_token(signature, {"auto", "constexpr", "consteval"});
  }

  void note_friend(std::size_t at) {
    const Tokens signature = signature_around(at);
    if (signature.back() != "{" || !can_be_evaluated(signature) ||
        has_token(signature, {"operator", blocks_.back().class_name}))
      return;
    add_function_names(signature, foreign_friends_);
  }

  static void add_function_names(Tokens signature, std::set<std::string_view>& names) {
    for (std::size_t at = 0; (at = after_attributes(signature, at)) < signature.size();
         at = after_group(signature, at)) {
      if (token_at(signature, at + 1) == "(" &&
          !is_one_of(signature[at].text, {"decltype", "noexcept"}))
        names.insert(signature[at].text);
    }
  }

  // Instantiating a class defines its friends. Code can tell, if one is also declared elsewhere.
  [[nodiscard]] Result<> check_friends() const {
    for (std::size_t at = 0; at < tokens_.size(); ++at) {
      if (token(at + 1) != "(" || !foreign_friends_.contains(tokens_[at].text)) continue;
      const Tokens signature = signature_around(at);
      const Tokens before = signature.first(&tokens_[at] - signature.data());
      if (signature.back() == ";" && can_be_evaluated(before) &&
          !has_token(signature, {"delete"}) &&
          (has_token(before, {"friend"}) || !has_token(before, {"=", "if", "return"})))
        return decline(because::source, "instantiating a class defines {}", tokens_[at].text);
    }
    return {};
  }

  // Whether an implicit destructor is in a device's table of functions depends on its callers.
  [[nodiscard]] Result<> check_virtual(std::size_t at) const {
    const Tokens signature = signature_around(at);
    if (has_token(signature, {"device"}) && has_token(signature, {"~"}))
      return decline(because::source, "{} has a virtual destructor for the device",
                     blocks_.back().class_name);
    return {};
  }

  std::vector<Token> tokens_;
  std::vector<Block> blocks_{{Words{}}};
  std::string_view coming_class_;
  std::size_t parameters_end_ = 0;
  std::set<std::string> namespaces_;
  std::set<std::string> inline_names_;
  std::set<std::string> class_paths_;
  std::set<std::string> open_names_;
  std::set<std::string> aligned_externs_;
  std::set<std::string_view> kernels_;
  std::set<std::string> constexpr_functions_;
  std::map<std::string, std::string_view> function_paths_;
  std::unordered_set<std::string_view> mentioned_;
  std::set<std::string_view> foreign_friends_;  // Defined in a class that they do not take.
  // The language itself looks for these, in a range's loop and a structured binding.
  std::map<std::string_view, std::uint32_t> calls_{{"begin", 1}, {"end", 1}, {"get", 1}};
};

}  // namespace

Result<LibraryNames> LibraryNames::read(std::string_view prefix) {
  return LibraryScan(prefix).run();
}

bool LibraryNames::may_call(std::string_view name, std::size_t least_arguments) const {
  const auto found = std::partition_point(calls.begin(), calls.end(),
                                          [&](const Call& call) { return call.name < name; });
  return found != calls.end() && found->name == name && found->most_arguments >= least_arguments;
}

}  // namespace cukiln
