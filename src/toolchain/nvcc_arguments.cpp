#include "toolchain/nvcc_arguments.hpp"

#include <sys/stat.h>

#include <map>

#include "base/file.hpp"
#include "toolchain/nvcc_options.hpp"

namespace cukiln {
namespace {

constexpr int deepest_option_file = 16;

struct Spelling {
  std::string name;
  bool takes_value = false;
  bool planned = false;
};

const std::map<std::string, Spelling, std::less<>>& spellings() {
  static const auto table = [] {
    std::map<std::string, Spelling, std::less<>> result;
    for (const std::string_view list : {planned_nvcc_options, unplanned_nvcc_options}) {
      for (std::string entry : split(trim(list), ' ')) {
        const bool takes_value = entry.ends_with('=');
        if (takes_value) entry.pop_back();
        const Words names = split(entry, '|');
        result["--" + names.front()] =
            result["-" + names.back()] = {names.front(), takes_value, list == planned_nvcc_options};
      }
    }
    return result;
  }();
  return table;
}

// Words of an option file or a variable: separated by white space, and grouped by quotes.
Words split_option_text(std::string_view text) {
  Words words;
  bool in_word = false;
  char quote = '\0';
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quote == '\0' && trim({&c, 1}).empty()) {
      in_word = false;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && at + 1 < text.size()) {
      words.back() += text[++at];
    } else if (c == '"') {
      quote = quote == '\0' ? c : '\0';
    } else {
      words.back() += c;
    }
  }
  return words;
}

// Reads the option at `words[at]`, and moves `at` to its last word.
NvccOption read_option(const Words& words, std::size_t& at) {
  const std::string& word = words[at];
  if (!word.starts_with('-') || word == "-") return {"", word, {word}};
  const std::size_t equals = word.find('=');
  if (const auto known = spellings().find(word.substr(0, equals)); known != spellings().end()) {
    const Spelling& spelling = known->second;
    if (equals != std::string::npos) return {spelling.name, word.substr(equals + 1), {word}};
    if (!spelling.takes_value || at + 1 == words.size()) return {spelling.name, "", {word}};
    ++at;
    return {spelling.name, words[at], {word, words[at]}};
  }
  // Only these may have their value attached. "-fPIC" and "-mavx" are the host compiler's.
  if (starts_with_one_of(word, {"-I", "-D", "-U", "-L", "-l", "-O"}) ||
      (word.starts_with("-t") && is_digit(word[2]))) {
    return {spellings().at(word.substr(0, 2)).name, word.substr(2), {word}};
  }
  return {"?", word, {word}};
}

// A pipe or a device gives its content once, and the real nvcc may need it after cukiln.
bool is_stream(const std::string& path) {
  struct stat status {};
  return path == "-" || (stat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) ||
         starts_with_one_of(path, {"/dev/std", "/dev/fd/", "/proc/"});
}

// These make the host tools write files, or record names, that derive from the output's name,
// which cukiln changes while it works.
bool depends_on_output_name(std::string_view flags) {
  const Words parts = split(replace_all(flags, " ", ","), ',');
  return std::any_of(parts.begin(), parts.end(), [&](const std::string& part) {
    return starts_with_one_of(
               part, {"--coverage", "-fprofile-", "-ftest-coverage", "-gsplit-dwarf", "-save-temps",
                      "-fdump-", "-fstack-usage", "-fcallgraph-info", "-ftime-",
                      "-fbranch-probabilities", "-fauto-profile", "-Map", "--dependency-file"}) ||
           (contains(flags, "-Wp,") && is_one_of(part, {"-MD", "-MMD"}));
  });
}

}  // namespace

Result<NvccArguments> NvccArguments::read(const Words& arguments, const Environment& environment) {
  NvccArguments result;
  TRY(result.add(split_option_text(environment.get("NVCC_PREPEND_FLAGS")), 0));
  TRY(result.add(arguments, 0));
  TRY(result.add(split_option_text(environment.get("NVCC_APPEND_FLAGS")), 0));
  return result;
}

Result<> NvccArguments::add(const Words& words, int depth) {
  if (depth > deepest_option_file)
    return fail("option files nest more than {} deep", deepest_option_file);
  for (std::size_t at = 0; at < words.size(); ++at) {
    NvccOption option = read_option(words, at);
    if (option.name != "options-file") {
      options_.push_back(std::move(option));
      continue;
    }
    for (const std::string& path : split(option.value, ',')) {
      if (is_stream(path)) return fail("the option file {} is not a regular file", path);
      TRY(add(split_option_text(TRY(read_file(path))), depth + 1));
    }
  }
  return {};
}

bool NvccArguments::has(std::string_view name) const {
  return std::any_of(options_.begin(), options_.end(),
                     [&](const NvccOption& option) { return option.name == name; });
}

std::string NvccArguments::value(std::string_view name) const {
  const auto last = std::find_if(options_.rbegin(), options_.rend(),
                                 [&](const NvccOption& option) { return option.name == name; });
  return last == options_.rend() ? "" : last->value;
}

Words NvccArguments::inputs() const {
  Words paths;
  for (const NvccOption& option : options_) {
    if (option.name.empty()) paths.push_back(option.value);
  }
  return paths;
}

Result<> NvccArguments::check_supported() const {
  const bool forwards = has("forward-unknown-to-host-compiler") ||
                        has("forward-unknown-to-host-linker") || has("forward-unknown-opts");
  for (const NvccOption& option : options_) {
    if (option.name == "?" && !forwards)
      return decline(because::command, "{} is an unknown option", option.value);
    if (is_one_of(option.name, {"", "pre-include", "output-file"})) {
      if (is_stream(option.value))
        return decline(because::command, "{} is not a regular file", option.value);
    } else if (is_one_of(option.name, {"?", "compiler-options", "linker-options"})) {
      if (depends_on_output_name(option.value)) {
        return decline(because::command, "{} has effects beyond the planned outputs", option.value);
      }
    } else if (!spellings().at("--" + option.name).planned) {
      return decline(because::command, "{} is left to nvcc", option.words.front());
    }
  }
  if (inputs().empty()) return decline(because::command, "there is no input file");
  if ((has("generate-dependencies") || has("generate-dependencies-with-compile")) &&
      (has("generate-nonsystem-dependencies") ||
       has("generate-nonsystem-dependencies-with-compile")))
    return decline(because::command, "it asks for dependencies with and without system headers");
  if (only_lists_dependencies() && !has("output-file") && !has("dependency-output"))
    return decline(because::command, "dependencies on standard output are left to nvcc");
  return {};
}

void replace_option(Words& words, const NvccOption& option, const Words& replacement) {
  const auto found =
      std::search(words.begin(), words.end(), option.words.begin(), option.words.end());
  if (found == words.end()) return;
  words.insert(words.erase(found, found + std::ssize(option.words)), replacement.begin(),
               replacement.end());
}

Words without_options(Words words, const NvccArguments& read,
                      std::initializer_list<std::string_view> names) {
  for (const NvccOption& option : read.options()) {
    if (is_one_of(option.name, names)) replace_option(words, option, {});
  }
  return words;
}

}  // namespace cukiln
