#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include "terminal.hpp"

namespace cukiln {
namespace {

const CLI::Option* option_named(const CLI::App& app, const std::string& word) {
  return word.starts_with('-') ? app.get_option_no_throw(word.substr(0, word.find('='))) : nullptr;
}

bool awaits_value(const CLI::Option* option, const std::string& word) {
  return option != nullptr && option->get_items_expected_min() > 0 && !contains(word, "=");
}

// Without a filter, CLI11 gives only those that were parsed.
std::vector<const CLI::App*> subcommands_of(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App*) { return true; });
}

const CLI::App* subcommand_named(const CLI::App& app, const std::string& name) {
  for (const CLI::App* child : subcommands_of(app)) {
    if (child->get_name() == name) return child;
  }
  return nullptr;
}

}  // namespace

Option Option::required() { return {*line_, *option_->required()}; }
Option Option::positive() { return {*line_, *option_->check(CLI::PositiveNumber)}; }
Option Option::between(int least, int most) {
  return {*line_, *option_->check(CLI::Range(least, most))};
}
Option Option::one_of(const Words& choices) {
  line_->choices_[option_] = choices;
  return {*line_, *option_->check(CLI::IsMember(choices))};
}
Option Option::needs(Option other) { return {*line_, *option_->needs(other.option_)}; }
Option Option::value_name(const char* name) { return {*line_, *option_->type_name(name)}; }
Option Option::one_word_each() { return {*line_, *option_->allow_extra_args(false)}; }
Option Option::comma_separated() { return {*line_, *option_->delimiter(',')}; }
Option Option::exactly_one() { return {*line_, *option_->expected(1)}; }

Subcommand Subcommand::add(const char* name, const char* summary, const char* example) {
  return {
      *line_,
      *app_->add_subcommand(name, summary)->footer(fmt::format("Example:\n  cukiln {}", example))};
}

Option Subcommand::option(const char* name, std::string& value, const char* summary) {
  return {*line_, *app_->add_option(name, value, summary)};
}
Option Subcommand::option(const char* name, Words& values, const char* summary) {
  return {*line_, *app_->add_option(name, values, summary)};
}
Option Subcommand::option(const char* name, int& value, const char* summary) {
  return {*line_, *app_->add_option(name, value, summary)};
}
Option Subcommand::option(const char* name, unsigned& value, const char* summary) {
  return {*line_, *app_->add_option(name, value, summary)};
}
Option Subcommand::option(const char* name, std::size_t& value, const char* summary) {
  return {*line_, *app_->add_option(name, value, summary)};
}
Option Subcommand::flag(const char* name, bool& value, const char* summary) {
  return {*line_, *app_->add_flag(name, value, summary)};
}

Option Subcommand::custom_option(const char* name, std::function<Result<>(const std::string&)> take,
                                 const char* summary) {
  const auto take_all = [name, take = std::move(take)](const Words& values) {
    for (const std::string& value : values) {
      if (const auto taken = take(value); !taken)
        throw CLI::ValidationError(name, taken.error().message);
    }
  };
  return Option(*line_, *app_->add_option_function<Words>(name, take_all, summary)).one_word_each();
}

void Subcommand::wraps(Wrapping wrapping) { line_->wrappings_[app_->get_name()] = wrapping; }

void Subcommand::wraps_with(Option flag) {
  wraps(Wrapping::after_separator);
  line_->wrapping_flags_[app_->get_name()] = flag.option_->get_name();
}

void Subcommand::needs_subcommand() { app_->require_subcommand(1); }

void Subcommand::runs(std::function<Result<int>()> work) {
  app_->callback([line = line_, work = std::move(work)] {
    const auto status = work();
    if (!status) throw CLI::ValidationError(status.error().message);
    line->status_ = std::max(line->status_, *status);
  });
}

CommandLine::CommandLine()
    : app_(std::make_unique<CLI::App>(
          "A drop-in nvcc that is many times faster on new and edited kernels.", "cukiln")) {
  app_->set_version_flag("--version", "cukiln " CUKILN_VERSION);
  app_->require_subcommand(0, 1);
  app_->footer("Example:\n  cukiln nvcc -c -arch=sm_90 kernel.cu");
}

CommandLine::~CommandLine() = default;

std::size_t CommandLine::count_own(const Words& words) const {
  const auto found = words.size() < 2 ? wrappings_.end() : wrappings_.find(words[0]);
  if (found == wrappings_.end()) return words.size();
  const Wrapping wrapping = found->second;
  if (wrapping == Wrapping::at_first_word && !words[1].starts_with('-')) return 1;
  if (const auto flag = wrapping_flags_.find(words[0]);
      flag != wrapping_flags_.end() && !has_word(words, flag->second))
    return words.size();
  if (wrapping == Wrapping::at_first_word || wrapping == Wrapping::after_separator)
    return std::find(words.begin(), words.end(), "--") - words.begin();
  const CLI::App& subcommand = *app_->get_subcommand(words[0]);
  std::size_t end = 1;
  for (; end < words.size() && words[end].starts_with('-') && words[end] != "--"; ++end) {
    const CLI::Option* option = option_named(subcommand, words[end]);
    if (option == nullptr && wrapping == Wrapping::after_own_options) break;
    if (awaits_value(option, words[end])) ++end;
  }
  return std::min(end, words.size());
}

int CommandLine::run(Words words) {
  const auto end = words.begin() + static_cast<std::ptrdiff_t>(count_own(words));
  wrapped_.assign(end != words.end() && *end == "--" ? end + 1 : end, words.end());
  words.erase(end, words.end());
  if (words.empty()) words.emplace_back("--help");
  try {
    app_->parse(Words(words.rbegin(), words.rend()));
  } catch (const CLI::ParseError& error) {
    return app_->exit(error) == 0 ? 0 : misuse_status;
  }
  return status_;
}

Result<std::string> CommandLine::help(const Words& names) const {
  const CLI::App* app = app_.get();
  Words above;
  for (const std::string& name : names) {
    above.push_back(app->get_name());
    app = subcommand_named(*app, name);
    if (app == nullptr) return fail("{} is not a command; `cukiln help` lists them", name);
  }
  // App::help would show the command that was parsed, which is `help`.
  return CLI::Formatter().make_help(app,
                                    join(above, " ") + (above.empty() ? "" : " ") + app->get_name(),
                                    CLI::AppFormatMode::Normal);
}

std::string CommandLine::complete(Words words) const {
  const std::string typed = words.empty() ? "" : words.back();
  if (!words.empty()) words.pop_back();
  if (count_own(words) < words.size()) return "";

  const CLI::App* app = app_.get();
  const CLI::Option* awaiting = nullptr;
  for (const std::string& word : words) {
    if (std::exchange(awaiting, nullptr) != nullptr) continue;
    if (const CLI::Option* option = option_named(*app, word); awaits_value(option, word))
      awaiting = option;
    if (word.starts_with('-')) continue;
    if (subcommands_of(*app).empty()) continue;
    app = subcommand_named(*app, word);
    if (app == nullptr) return "";  // Such as `cukiln /path/to/nvcc`.
  }

  std::string lines;
  const auto offer = [&](const std::string& word, const std::string& summary) {
    if (word.starts_with(typed)) lines += fmt::format("{}\t{}\n", word, summary);
  };
  const auto offer_values = [&](const CLI::Option* option) {
    const auto found = choices_.find(option);
    for (const std::string& choice : found != choices_.end() ? found->second : Words{})
      offer(typed.substr(0, typed.find_last_of("=,") + 1) + choice, "");
  };
  if (awaiting != nullptr || contains(typed, "=")) {
    offer_values(awaiting != nullptr ? awaiting : option_named(*app, typed));
    return lines;
  }
  for (const CLI::App* child : subcommands_of(*app))
    offer(child->get_name(), child->get_description());
  for (const CLI::Option* option : app->get_options()) {
    if (option->get_positional()) offer_values(option);
    for (const std::string& name : typed.starts_with('-') ? option->get_lnames() : Words{})
      offer("--" + name, option->get_description());
  }
  return lines;
}

}  // namespace cukiln
