#include "prefix/varying_macros.hpp"

#include "base/codec.hpp"

namespace cukiln {
namespace {

constexpr std::size_t longest_varying_name = 200;

struct Flag {
  Words words;
  std::string macro{};  // Empty unless it defines one that takes no arguments, as #define would.
  std::string value{};
};

std::vector<Flag> read_definitions(const Words& words) {
  std::vector<Flag> flags;
  for (auto word = words.begin(); word != words.end(); ++word) {
    Flag& flag = flags.emplace_back(Flag{{*word}});
    if (!word->starts_with("-D")) continue;
    if (*word == "-D" && word + 1 != words.end()) flag.words.push_back(*++word);
    const std::string text = join(flag.words, "").substr(2);
    const std::string name = text.substr(0, text.find('='));
    flag.value = name == text ? "1" : text.substr(name.size() + 1);
    // Reserved names are the toolkit's, whose headers use them.
    if (!name.starts_with("__") && std::all_of(name.begin(), name.end(), is_name_character) &&
        name.size() <= longest_varying_name &&
        flag.value.find_first_of("\\\n\r?") == std::string::npos && !contains(flag.value, "/*"))
      flag.macro = name;
  }
  return flags;
}

Digest used_key(const Digest& shape, const std::string& name) {
  return KeyBuilder("used macro").add(shape).add(name).key();
}

}  // namespace

VaryingMacros::VaryingMacros(const Store& store, const Digest& subject, const Words& flags) {
  const std::vector<Flag> read = read_definitions(flags);
  KeyBuilder shape("varying macros");
  shape.add(subject);
  for (const Flag& flag : read)
    shape.add(flag.macro).add(flag.macro.empty() ? flag.words : Words{});
  shape_ = shape.key();

  // For each definition, the digest of its only value so far, or zero.
  const std::string record = store.get(shape_).value_or("");
  Decoder before(record);
  Encoder after;
  for (const Flag& flag : read) {
    bool varies = false;
    if (!flag.macro.empty()) {
      varies = before.get<Digest>() != digest_of(flag.value) && before.ok();
      after.put(varies ? Digest{} : digest_of(flag.value));
    }
    if (varies && !store.get(used_key(shape_, flag.macro))) {
      names_.push_back(flag.macro);
      definitions_ += fmt::format("#define {} {}\n", flag.macro, flag.value);
    } else {
      other_flags_.insert(other_flags_.end(), flag.words.begin(), flag.words.end());
    }
  }
  if (after.bytes() != record) store.put(shape_, after.bytes());
}

Digest VaryingMacros::key() const {
  return KeyBuilder("prefix for any value").add(shape_).add(names_).add(other_flags_).key();
}

Result<> VaryingMacros::exclude(const Store& store, const Digest& shape, const Words& used) {
  if (used.empty()) return {};
  for (const std::string& name : used) store.put(used_key(shape, name), "");
  return decline(because::source, "the headers use {}, which varies", join(used, ", "));
}

}  // namespace cukiln
