#include "toolchain/gcc_arguments.hpp"

#include <utility>

#include "base/file.hpp"

namespace cukiln {
namespace {

constexpr std::size_t rule_width = 72;

// These change the object or the messages, and write no other file.
bool is_plain_gcc_flag(std::string_view word) {
  if (starts_with_one_of(word, {"-Wa,", "-Wl,", "-Wp,"}) || word.ends_with("=native")) return false;
  return starts_with_one_of(word, {"-D", "-U", "-I", "-isystem", "-std=", "-O", "-W", "-m", "-fno-",
                                   "-fvisibility", "-fstack-protector", "-fdiagnostics-color",
                                   "-fcf-protection", "-ffile-prefix-map=", "-fdebug-prefix-map=",
                                   "-fmacro-prefix-map=", "-ffp-contract=", "-fabi-version="}) ||
         is_one_of(word, {"-w",
                          "-g",
                          "-g0",
                          "-g1",
                          "-g2",
                          "-g3",
                          "-pthread",
                          "-pipe",
                          "-pedantic",
                          "-fPIC",
                          "-fpic",
                          "-fPIE",
                          "-fpie",
                          "-fwrapv",
                          "-fopenmp",
                          "-fexceptions",
                          "-ffast-math",
                          "-funroll-loops",
                          "-ftree-vectorize",
                          "-fpermissive",
                          "-ffunction-sections",
                          "-fdata-sections",
                          "-fstack-clash-protection"});
}

Result<std::string> escape_for_make(std::string_view name) {
  if (name.find_first_of("\\$#\t\n:") != std::string_view::npos)
    return fail("{} has a character that is special to make", name);
  while (name.starts_with("./"))
    name.remove_prefix(std::min(name.size(), name.find_first_not_of('/', 1)));
  return replace_all(name, " ", "\\ ");
}

}  // namespace

Result<GccCompile> GccCompile::read(const Words& arguments) {
  GccCompile compile;
  for (auto word = arguments.begin(); word != arguments.end(); ++word) {
    const bool has_value = word + 1 != arguments.end();
    if (*word == "-c") continue;
    if (is_one_of(*word, {"-o", "-MF", "-MQ"}) && has_value) {
      std::string& path = *word == "-o"    ? compile.object
                          : *word == "-MF" ? compile.dependency_file
                                           : compile.target;
      if (!std::exchange(path, *++word).empty()) return fail("an output is named twice");
    } else if (is_one_of(*word, {"-MD", "-MMD"}) && compile.dependency_flag.empty()) {
      compile.dependency_flag = *word;
    } else if (is_one_of(*word, {"-D", "-U", "-I", "-isystem", "-iquote", "-idirafter"})) {
      if (!has_value) return fail("{} has no value", *word);
      compile.flags.insert(compile.flags.end(), word, word + 2);
      ++word;
    } else if (is_plain_gcc_flag(*word)) {
      compile.flags.push_back(*word);
    } else if (!starts_with_one_of(*word, {"-", "@"}) && compile.source.empty() &&
               (word->ends_with(".cpp") || word->ends_with(".cc") || word->ends_with(".cxx"))) {
      compile.source = *word;
    } else {
      return fail("{} is left to the compiler", *word);
    }
  }
  if (!has_word(arguments, "-c") || compile.source.empty() || compile.object.empty() ||
      compile.object == "-" || compile.dependency_file == "-" ||
      compile.dependency_flag.empty() != compile.dependency_file.empty()) {
    return fail("it needs -c, one source, -o, and -MF with -MD or -MMD");
  }
  if (compile.target.empty()) compile.target = compile.object;
  return compile;
}

bool is_cxx_compiler_name(std::string_view name) {
  name.remove_suffix(name.size() - (name.find_last_not_of("0123456789.-") + 1));
  name.remove_prefix(name.rfind('-') + 1);
  return is_one_of(name, {"c++", "g++", "clang++"});
}

Words read_prerequisites(std::string_view rule) {
  Words names;
  bool continues = false;
  const std::string line = replace_all(rule.substr(rule.find(':') + 1), " \\\n", "");
  for (const std::string& part : split(trim(line), ' ')) {
    if (continues) {
      names.back() += " " + part;
    } else if (!part.empty()) {
      names.push_back(part);
    }
    continues = part.ends_with('\\');
  }
  return names;
}

Result<std::string> write_rule(const GccCompile& compile, const Words& prerequisites) {
  std::string rule = TRY(escape_for_make(compile.target)) + ":";
  Words names{TRY(escape_for_make(compile.source))};
  names.insert(names.end(), prerequisites.begin(), prerequisites.end());
  std::size_t column = rule.size();
  for (const std::string& name : names) {
    if (column + name.size() > rule_width) {
      rule += " \\\n";
      column = 0;
    }
    rule += " " + name;
    column += 1 + name.size();
  }
  return rule + "\n";
}

bool targets_this_machine(const Words& command) {
  return std::any_of(command.begin(), command.end(), [](const std::string& word) {
    if (!starts_with_one_of(word, {"@", "-specs=", "--specs="}))
      return word.ends_with("=native") || (word.starts_with("-m") && contains(word, "=native"));
    // Such a file may name another.
    const auto text = read_file(word.substr(word.find_first_of("@=") + 1));
    return !text || contains(*text, "native") || contains(*text, "@") ||
           contains(*text, "%include");
  });
}

bool has_host_debug_flag(const Words& command) {
  return std::any_of(command.begin(), command.end(), [](const std::string& word) {
    // A response file may hold anything.
    return word != "-g0" && starts_with_one_of(word, {"-g", "--debug", "-fworking-directory", "@"});
  });
}

}  // namespace cukiln
