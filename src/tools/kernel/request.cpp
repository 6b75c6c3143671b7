#include "tools/kernel/request.hpp"

#include "formats/cpp_lexer.hpp"
#include "formats/json.hpp"

namespace cukiln {
namespace {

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
  KeyBuilder key("kernel 1", KeyLife::lasting);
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
  if (entry.empty()) return fail("source needs an entry; give the kernel's name");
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

std::string translation_unit(const KernelRequest& request, KernelLanguage language,
                             std::string_view code) {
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
  // The source gets its name after its leading directives, since a snapshot ends where it is
  // renamed.
  const std::string_view source = *request.source;
  std::string_view head;
  CppLexer lexer(source);
  for (Token token = lexer.next(); token.kind == TokenKind::directive; token = lexer.next())
    head = source.substr(
        0, std::min(source.find('\n', token.text.data() + token.text.size() - source.data() - 1),
                    source.size() - 1) +
               1);
  text += fmt::format("#line 1\n{}\n#line {} {}\n{}\n\n", head,
                      1 + std::count(head.begin(), head.end(), '\n'), to_text(request.name()),
                      source.substr(head.size()));
  return text + fmt::format("#line 1 \"{}\"\n{}\n", entry_line_name, code);
}

}  // namespace cukiln
