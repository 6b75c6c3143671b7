#include "accelerate/snapshot/varying_macros.hpp"

#include <unistd.h>

namespace cukiln {
namespace {

struct Flag {
  std::string macro;  // Empty unless it defines one that takes no arguments.
  Words words;
};

std::vector<Flag> read_definitions(const Words& words) {
  std::vector<Flag> flags;
  for (auto word = words.begin(); word != words.end(); ++word) {
    Flag& flag = flags.emplace_back(Flag{"", {*word}});
    if (!word->starts_with("-D")) continue;
    if (*word == "-D" && word + 1 != words.end()) flag.words.push_back(*++word);
    const std::string name = split(join(flag.words, "").substr(2) + "=", '=').front();
    if (std::all_of(name.begin(), name.end(), is_name_character)) flag.macro = name;
  }
  return flags;
}

// Also in comments and skipped lines, which errs on the safe side.
bool defines_or_undefines(std::string_view text, std::string_view name) {
  for (std::size_t at = 0; (at = find_text(text, name, at)) != std::string_view::npos; ++at) {
    const std::size_t end = at + name.size();
    if (end < text.size() && is_name_character(text[end])) continue;
    std::string_view before = text.substr(0, at);
    before = before.substr(0, before.find_last_not_of(" \t\f\v") + 1);
    if (before.ends_with("define") || before.ends_with("undef") || before.ends_with("*/"))
      return true;
  }
  return false;
}

}  // namespace

VaryingMacros::VaryingMacros(const Store& store, const Digest& subject, const Words& flags) {
  const std::vector<Flag> read = read_definitions(flags);
  KeyBuilder shape("varying macros, version 1");
  shape.add(subject);
  std::map<std::string, Words> values;
  for (const Flag& flag : read) {
    shape.add(flag.macro).add(flag.macro.empty() ? flag.words : Words{});
    if (!flag.macro.empty()) values[flag.macro].push_back(join(flag.words, ""));
  }
  shape_ = shape.key();

  const std::string record = store.get(shape_).value_or("");
  Decoder decoder(record);
  for (const auto& [name, value] : values) {
    const Digest digest = KeyBuilder("value").add(value).key();
    Macro macro{decoder.get<State>(), decoder.get<Digest>()};
    if (!decoder.ok()) macro = {State::constant, digest};
    if (macro.state == State::constant && macro.first_value != digest) {
      macro.state = State::varies;
      were_just_found_ = true;
    }
    if (macro.state == State::varies) names_.push_back(name);
    macros_[name] = macro;
  }
  if (were_just_found_ || !decoder.ok()) save(store, macros_);
  for (const Flag& flag : read) {
    if (!has_word(names_, flag.macro))
      other_flags_.insert(other_flags_.end(), flag.words.begin(), flag.words.end());
  }
}

Digest VaryingMacros::key() const {
  return KeyBuilder("prefix for any value").add(shape_).add(other_flags_).key();
}

void VaryingMacros::save(const Store& store, const std::map<std::string, Macro>& macros) const {
  Encoder encoder;
  for (const auto& [name, macro] : macros) encoder.put(macro.state).put(macro.first_value);
  store.put(shape_, encoder.bytes());
}

Result<> VaryingMacros::check_unused(const Store& store, std::string_view prefix,
                                     std::string_view uses, const Dependencies& headers) const {
  if (names_.empty()) return {};
  std::map<std::string, Macro> macros = macros_;
  Words used;
  const auto mark = [&](const auto& is_used) {
    for (const std::string& name : names_) {
      if (has_word(used, name) || !is_used(name)) continue;
      used.push_back(name);
      macros[name].state = State::used;
    }
  };
  // -dU lists a use as a definition. It misses the real ones, but no macro can spell those.
  const auto search = [&](std::string_view text) {
    const std::string joined = replace_all(replace_all(text, "\\\r\n", ""), "\\\n", "");
    mark([&](const std::string& name) { return defines_or_undefines(joined, name); });
  };
  mark([&](const std::string&) { return !contains(uses, "\n#undef cukiln_use_probe\n"); });
  search(uses);
  search(prefix);
  for (const Fact& fact : headers.facts()) {
    const bool is_file = fact.kind == Fact::Kind::file || fact.kind == Fact::Kind::large_file;
    const auto file = is_file ? open_file(fact.subject, O_RDONLY) : fail("");
    std::string start(4, '\0');
    if (!file || (pread(file->get(), start.data(), start.size(), 0) > 0 && start == "\177ELF"))
      continue;
    search(TRY(read_whole(*file, fact.subject)));
  }
  if (used.empty()) return {};
  save(store, macros);
  return fail("the headers use {}, which varies", join(used, ", "));
}

}  // namespace cukiln
