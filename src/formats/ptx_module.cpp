#include "formats/ptx_module.hpp"

#include "formats/ptx_instruction.hpp"

namespace cukiln {
namespace {

constexpr CharacterSet statement_stops(";\"/");
constexpr CharacterSet item_stops(";\"/{=");

// Undoes the escapes of a .file directive.
std::string unescaped(std::string_view text) {
  std::string result;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\' || ++at == text.size()) {
      result += text[std::min(at, text.size() - 1)];
    } else if (at + 2 < text.size() && is_digit(text[at])) {
      result +=
          static_cast<char>((text[at] - '0') * 64 + (text[at + 1] - '0') * 8 + text[at + 2] - '0');
      at += 2;
    } else {
      result += text[at];
    }
  }
  return result;
}

// Nothing for a head that is not a function's.
std::optional<PtxFunction> read_head(std::string_view head) {
  PtxFunction function{.name = {}, .head = head};
  bool is_function = false;
  int depth = 0;
  for (std::size_t at = 0; at < head.size();) {
    const char c = head[at];
    if (c != '.' && !ptx_name_characters.has(c)) {
      depth += static_cast<int>(c == '(') - static_cast<int>(c == ')');
      if (depth == 0 && c == ')' && !function.name.empty()) break;
      ++at;
      continue;
    }
    const std::string_view word = head.substr(at, ptx_name_characters.skip(head, at + 1) - at);
    at += word.size();
    function.is_kernel |= word == ".entry";
    function.is_visible |= word == ".visible";
    function.is_weak |= word == ".weak";
    is_function |= word == ".entry" || word == ".func";
    if (c == '.' || is_digit(c)) continue;
    if (!is_function) return std::nullopt;
    if (depth == 0 && function.name.empty()) function.name = word;
    if (depth > 0 && !function.name.empty()) function.parameters.push_back(word);
  }
  return function.name.empty() ? std::nullopt : std::optional(std::move(function));
}

class Reader {
 public:
  explicit Reader(std::string_view text) : module_{text}, text_(text) {}

  Result<PtxModule> read() {
    while (TRY(skip_blanks())) TRY(read_item());
    if (module_.items.empty() || !module_.items.front().text.starts_with(".version"))
      return fault(0, "a module starts with .version");
    return std::move(module_);
  }

 private:
  [[nodiscard]] tl::unexpected<Error> fault(std::size_t at, std::string_view what) const {
    return module_.fault(text_.data() + at, what);
  }
  [[nodiscard]] std::string_view from(std::size_t start) const {
    return text_.substr(start, at_ - start);
  }
  [[nodiscard]] std::string_view directive_here() const {
    return text_[at_] == '.' ? text_.substr(at_, ptx_name_characters.skip(text_, at_ + 1) - at_)
                             : "";
  }

  std::string_view take_rest_of_line() {
    const std::size_t start = std::exchange(at_, std::min(text_.find('\n', at_), text_.size()));
    return trim(from(start));
  }

  Result<bool> skip_comment() {
    if (text_.substr(at_).starts_with("//")) {
      const std::string_view comment = take_rest_of_line();
      if (comment == "// begin inline asm") in_assembly_ = true;
      if (comment == "// end inline asm") in_assembly_ = false;
      return true;
    }
    if (!text_.substr(at_).starts_with("/*")) return false;
    const std::size_t end = text_.find("*/", at_ + 2);
    if (end == std::string_view::npos) return fault(at_, "a comment has no end");
    at_ = end + 2;
    return true;
  }

  // Whether anything follows.
  Result<bool> skip_blanks() {
    while ((at_ = blank_characters.skip(text_, at_)) < text_.size()) {
      if (text_[at_] != '/' || !TRY(skip_comment())) return true;
    }
    return false;
  }

  // Stops on one of `stops` that is outside strings and comments.
  Result<char> skip_to(const CharacterSet& stops) {
    const std::size_t start = at_;
    while ((at_ = stops.find(text_, at_)) < text_.size()) {
      if (text_[at_] == '"') {
        at_ = std::min(text_.find('"', at_ + 1), text_.size() - 1) + 1;
      } else if (text_[at_] != '/') {
        return text_[at_];
      } else if (!TRY(skip_comment())) {
        ++at_;
      }
    }
    return fault(start, "a statement has no end");
  }

  Result<> read_item() {
    const std::size_t start = at_;
    const std::string_view directive = directive_here();
    if (directive.empty()) return fault(at_, "a directive should start here");
    if (is_one_of(directive, {".version", ".target", ".address_size", ".file"})) {
      module_.items.push_back({.text = take_rest_of_line()});
      return directive == ".file" ? add_file(module_.items.back().text) : Result<>{};
    }
    char stop = TRY(skip_to(item_stops));
    const std::string_view head = trim(from(start));
    if (directive == ".section" && stop == '{') return read_section(start, head);
    auto function = stop == '=' ? std::nullopt : read_head(head);
    if (stop == '=') stop = TRY(skip_to(statement_stops));
    ++at_;
    if (stop == ';') {
      module_.items.push_back({function ? PtxItem::Kind::prototype : PtxItem::Kind::other,
                               from(start), function ? function->name : ""});
      return {};
    }
    if (!function) return fault(start, "only a function or a section has a body");
    TRY(read_body(*function));
    module_.items.push_back({PtxItem::Kind::definition, from(start), function->name});
    module_.functions.push_back(std::move(*function));
    return {};
  }

  Result<> add_file(std::string_view line) {
    const std::size_t open = line.find('"');
    const std::size_t close = line.rfind('"');
    const auto number = parse_number<std::uint32_t>(trim(line.substr(0, open).substr(5)));
    if (!number || open == close)
      return module_.fault(line.data(), ".file needs a number and a name");
    module_.files[*number] = unescaped(line.substr(open + 1, close - open - 1));
    return {};
  }

  Result<> read_section(std::size_t start, std::string_view head) {
    const std::size_t open = at_ + 1;
    at_ = text_.find('}', open);
    if (at_ == std::string_view::npos) return fault(start, "a section has no end");
    const std::string_view content = from(open);
    ++at_;
    module_.items.push_back({PtxItem::Kind::section, from(start), trim(head.substr(8)), content});
    return {};
  }

  Result<PtxStatement> read_statement() {
    using Kind = PtxStatement::Kind;
    const std::size_t start = at_;
    if (text_[at_] == '{' || text_[at_] == '}') {
      ++at_;
      return PtxStatement{from(start), text_[start] == '{' ? Kind::open : Kind::close};
    }
    if (directive_here() == ".loc") return PtxStatement{take_rest_of_line(), Kind::location};
    const std::size_t name_end = ptx_name_characters.skip(text_, at_);
    const std::size_t colon = blank_characters.skip(text_, name_end);
    if (name_end > start && text_.substr(colon).starts_with(':')) {
      at_ = colon + 1;
      return PtxStatement{text_.substr(start, name_end - start), Kind::label};
    }
    TRY(skip_to(statement_stops));
    const std::string_view text = trim(from(start));
    ++at_;
    return PtxStatement{text, text.starts_with('.') ? Kind::directive : Kind::instruction};
  }

  Result<> read_body(PtxFunction& function) {
    using Kind = PtxStatement::Kind;
    statements_.clear();
    for (std::size_t depth = 1; TRY(skip_blanks());) {
      PtxStatement statement = TRY(read_statement());
      statement.in_assembly = in_assembly_;
      if (statement.kind == Kind::open) ++depth;
      if (statement.kind == Kind::close && --depth == 0) {
        function.body = statements_;
        return {};
      }
      if (statement.kind == Kind::location && function.definition.file == 0)
        function.definition = location_of(statement);
      if (!statement.text.empty()) statements_.push_back(statement);
    }
    return module_.fault(function.head.data(), "a function has no end");
  }

  PtxModule module_;
  std::string_view text_;
  std::size_t at_ = 0;
  bool in_assembly_ = false;
  std::vector<PtxStatement> statements_;
};

}  // namespace

PtxLocation location_of(const PtxStatement& location) {
  const std::string_view text = location.text;
  std::size_t at = std::string_view(".loc").size();
  const auto next = [&] {
    const std::size_t start = blank_characters.skip(text, at);
    at = ptx_name_characters.skip(text, start);
    return parse_number<std::uint32_t>(text.substr(start, at - start)).value_or(0);
  };
  return {next(), next(), next()};
}

tl::unexpected<Error> PtxModule::fault(const char* at, std::string_view what) const {
  return fail("line {} of the PTX: {}", 1 + std::count(text.data(), at, '\n'), what);
}

Result<PtxModule> read_ptx_module(std::string_view text) { return Reader(text).read(); }

}  // namespace cukiln
