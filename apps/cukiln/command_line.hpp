// How a command describes itself. CLI11 does the parsing, in command_line.cpp alone, since each
// source that includes it takes long to compile.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "base/result.hpp"
#include "base/text.hpp"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace cukiln {

// Where another program's words start, if no `--` comes first.
enum class Wrapping : std::uint8_t {
  at_first_word,      // Only if that is no option.
  after_options,      // At the first word that is neither an option nor an option's value.
  after_own_options,  // The same, or at an unknown option.
  after_separator,    // Nowhere.
};

class CommandLine;

// A name without a dash is a positional argument.
class Option {
 public:
  Option(CommandLine& line, CLI::Option& option) : line_(&line), option_(&option) {}

  Option required();
  Option positive();
  Option between(int least, int most);
  Option one_of(const Words& choices);
  Option needs(Option other);
  Option value_name(const char* name);
  // For a list:
  Option one_word_each();
  Option comma_separated();
  Option exactly_one();

 private:
  friend class Subcommand;

  CommandLine* line_;
  CLI::Option* option_;
};

class Subcommand {
 public:
  Subcommand(CommandLine& line, CLI::App& app) : line_(&line), app_(&app) {}

  // `example` is what follows "cukiln ".
  Subcommand add(const char* name, const char* summary, const char* example);

  Option option(const char* name, std::string& value, const char* summary);
  Option option(const char* name, Words& values, const char* summary);
  Option option(const char* name, int& value, const char* summary);
  Option option(const char* name, unsigned& value, const char* summary);
  Option option(const char* name, std::size_t& value, const char* summary);
  // `take` gets each value. Its error is reported as a mistake in the command line.
  Option custom_option(const char* name, std::function<Result<>(const std::string&)> take,
                       const char* summary);
  Option flag(const char* name, bool& value, const char* summary);

  void wraps(Wrapping wrapping);
  // The words after `--`, if this flag is given.
  void wraps_with(Option flag);
  void needs_subcommand();
  // `work` gives the exit status. Its error is reported as a mistake in the command line.
  void runs(std::function<Result<int>()> work);

 private:
  CommandLine* line_;
  CLI::App* app_;
};

class CommandLine {
 public:
  CommandLine();
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  Subcommand root() { return {*this, *app_}; }
  Subcommand add(const char* name, const char* summary, const char* example) {
    return root().add(name, summary, example);
  }
  // A place for options' values that lasts as long as this.
  template <class Values>
  Values& make() {
    return *static_cast<Values*>(values_.emplace_back(std::make_shared<Values>()).get());
  }
  // The other program's words, once parsed.
  [[nodiscard]] const Words& wrapped() const { return wrapped_; }

  // `words` is without the program's name. Gives the exit status.
  int run(Words words);
  // What --help prints for the command that `names` lead to.
  [[nodiscard]] Result<std::string> help(const Words& names) const;
  // What the last of `words` may become, a line each: the word, a tab, and its summary. Nothing
  // where a file's name is wanted.
  [[nodiscard]] std::string complete(Words words) const;

 private:
  friend Option;
  friend Subcommand;

  // Where the words of the command's own end.
  [[nodiscard]] std::size_t count_own(const Words& words) const;

  std::unique_ptr<CLI::App> app_;
  std::vector<std::shared_ptr<void>> values_;
  std::map<std::string, Wrapping> wrappings_;
  std::map<std::string, std::string> wrapping_flags_;
  std::map<const CLI::Option*, Words> choices_;
  Words wrapped_;
  int status_ = 0;
};

}  // namespace cukiln
