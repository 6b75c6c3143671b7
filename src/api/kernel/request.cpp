#include "api/kernel/request.hpp"

#include "formats/cpp_lexer.hpp"
#include "formats/json.hpp"
#include "formats/mangled_name.hpp"
#include "formats/short_name.hpp"

namespace cukiln {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

bool is_identifier(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) &&
         std::all_of(text.begin(), text.end(), is_name_character);
}

bool is_target(std::string_view text) {
  if (text.ends_with('a') || text.ends_with('f')) text.remove_suffix(1);
  return text.starts_with("sm_") && parse_number<unsigned>(text.substr(3));
}

// It must not end the expression that it is put in.
bool is_template_argument(std::string_view text) {
  return !trim(text).empty() && text.find_first_of(";#\n\r") == std::string_view::npos &&
         !contains(text, "//") && !contains(text, "/*");
}

bool mentions_strides(std::string_view source, std::string_view name) {
  const std::vector<Token> tokens = tokenize(source);
  const std::array<std::string_view, 3> use{"CUKILN_STRIDES", "(", name};
  const auto may_use_it = [](const Token& token) {
    return token.kind == TokenKind::directive &&
           (contains(token.text, "CUKILN_STRIDES") ||
            (directive_name(token.text) == "include" && contains(token.text, "\"")));
  };
  return std::search(tokens.begin(), tokens.end(), use.begin(), use.end()) != tokens.end() ||
         std::any_of(tokens.begin(), tokens.end(), may_use_it);
}

// "32u" and "32" are one argument here, as are "a<b, c>" and "a<b,c>".
std::string plain_argument(std::string_view text) {
  std::string plain = replace_all(text, " ", "");
  if (!plain.empty() && (is_digit(plain[0]) || plain[0] == '-'))
    plain.erase(plain.find_last_not_of("ulUL") + 1);
  return plain;
}

bool has_arguments(const std::string& symbol, const Words& wanted) {
  const Words found = template_arguments(function_name(symbol).qualified).value_or(Words{});
  return std::equal(found.begin(), found.end(), wanted.begin(), wanted.end(),
                    [](const std::string& one, const std::string& other) {
                      return plain_argument(one) == plain_argument(other);
                    });
}

}  // namespace

KernelRequest KernelRequest::of(std::string source, bool is_bytecode, std::string entry) {
  if (!is_bytecode && source.starts_with(byte_order_mark)) source.erase(0, byte_order_mark.size());
  std::string hash = sha256(source);
  return {.source = std::make_shared<const std::string>(std::move(source)),
          .source_hash = std::move(hash),
          .is_bytecode = is_bytecode,
          .entry = std::move(entry)};
}

KeyBuilder KernelRequest::key() const {
  KeyBuilder key("kernel 1");
  key.add(source_hash)
      .add(is_bytecode ? "bytecode" : "source")
      .add(path)
      .add(entry)
      .add(generics)
      .add(strides.size());
  for (const auto& [name, values] : strides) {
    key.add(name).add(values.size());
    for (const std::int64_t value : values) key.add(static_cast<std::uint64_t>(value));
  }
  key.add(target).add(options).add(static_cast<std::uint64_t>(opt_level));
  return key;
}

Result<> KernelRequest::check() const {
  if (target.empty()) return fail("there is no target; give one, such as sm_120");
  if (!is_target(target)) return fail("the target {} is unknown; give one such as sm_120", target);
  if (opt_level < 0 || opt_level > 3)
    return fail("the optimisation level is {}; give 0 to 3", opt_level);
  if (is_bytecode) {
    if (!generics.empty() || !strides.empty())
      return fail("bytecode is already specialised, so it takes no generics and no strides");
    return {};
  }
  const Words names = split(replace_all(entry, "::", " "), ' ');
  if (!std::all_of(names.begin(), names.end(), is_identifier))
    return fail(
        "the entry `{}` is no name; give a kernel's, and its template arguments as generics",
        entry);
  for (const std::string& generic : generics) {
    if (!is_template_argument(generic))
      return fail("the generic `{}` is not one template argument", generic);
  }
  for (const auto& [name, values] : strides) {
    if (!is_identifier(name) || values.empty() ||
        *std::min_element(values.begin(), values.end()) < -1)
      return fail(
          "the strides of `{}` need a name and numbers, with -1 for one that is known only at run "
          "time",
          name);
    if (options.empty() && !mentions_strides(*source, name))
      return fail("strides are given for {0}, but the source has no CUKILN_STRIDES({0})", name);
  }
  return {};
}

KernelLanguage KernelRequest::language() const {
  if (is_bytecode) return KernelLanguage::tile_bytecode;
  const std::string_view name = std::string_view(entry).substr(entry.rfind(':') + 1);
  std::optional<KernelLanguage> declared;
  CppLexer lexer(*source);
  for (Token token = lexer.next(); token.kind != TokenKind::end; token = lexer.next()) {
    if (token == "__global__") declared = KernelLanguage::cuda;
    if (token == "__tile_global__") declared = KernelLanguage::tile;
    if (token == ";" || token == "{") declared.reset();
    if (token == name && declared) return *declared;
  }
  return has_word(options, "--enable-tile") || has_word(options, "-enable-tile")
             ? KernelLanguage::tile
             : KernelLanguage::cuda;
}

std::string KernelRequest::instance() const {
  return generics.empty() ? entry : fmt::format("{}<{} >", entry, join(generics, ", "));
}

std::string translation_unit(const KernelRequest& request, KernelLanguage language) {
  // Only macros come first, so that a snapshot of the source's headers still serves.
  std::string text =
      request.strides.empty() ? "" : "#define CUKILN_STRIDES(name) CUKILN_STRIDES_##name\n";
  for (const auto& [name, values] : request.strides) {
    Words words;
    for (const std::int64_t value : values)
      words.push_back(value < 0 && language == KernelLanguage::tile
                          ? "::cuda::tiles::dynamic_extent"
                          : std::to_string(value));
    text += fmt::format("#define CUKILN_STRIDES_{} {}\n", name, join(words, ", "));
  }
  text += fmt::format("#line 1 {}\n{}\n\n",
                      to_text(request.path.empty() ? "kernel.cu" : request.path), *request.source);
  if (!request.generics.empty())
    text += fmt::format("#line 1 \"{}\"\nauto cukiln_entry = &{};\n", entry_line_name,
                        request.instance());
  return text;
}

Result<std::string> choose_entry(const KernelRequest& request, const Words& symbols) {
  Words matches;
  for (const std::string& symbol : symbols) {
    if (symbol == request.entry) return symbol;
    const std::string name =
        replace_all(template_family(function_name(symbol).qualified), "::", " ");
    const bool has_name = (" " + name).ends_with(" " + replace_all(request.entry, "::", " "));
    const bool may_be_instance =
        request.is_bytecode || is_template_instance(symbol) != request.generics.empty();
    if (request.entry.empty() || (has_name && may_be_instance)) matches.push_back(symbol);
  }
  const auto is_exact = [&](const std::string& symbol) {
    return template_family(function_name(symbol).qualified) == request.entry &&
           has_arguments(symbol, request.generics);
  };
  if (matches.size() > 1 && std::count_if(matches.begin(), matches.end(), is_exact) == 1)
    return *std::find_if(matches.begin(), matches.end(), is_exact);
  if (matches.size() == 1) return matches.front();
  const std::string listed = join(matches.empty() ? symbols : matches, ", ");
  if (!matches.empty())
    return fail("several kernels may be `{}`; give the symbol of one as the entry: {}",
                request.instance(), listed);
  return fail(
      "there is no kernel `{}` with {} generics; check its name, and the number of its generics{}",
      request.entry, request.generics.size(), symbols.empty() ? "" : ". There is: " + listed);
}

}  // namespace cukiln
