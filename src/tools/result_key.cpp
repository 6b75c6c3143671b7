#include "tools/result_key.hpp"

#include "tools/nvcc_plan.hpp"

namespace cukiln {
namespace {

constexpr std::size_t largest_option_file = std::size_t{1} << 20U;

class ResultKey {
 public:
  explicit ResultKey(const ToolRunner& tools) : tools_(tools) {}

  Result<> add_stage(const Stage& stage) {
    add_program(tools_.environment().find_program(stage.command.front()));
    key.add(stage.command.size());
    for (const std::string& word : stage.command) key.add(portable(word));
    add_named_files({stage.command.begin() + 1, stage.command.end()});
    // A plain C++ file is compiled in one stage, which is asked for its preprocessed text instead.
    const bool compiles_source = stage.kind == StageKind::host_compile && stage.inputs.empty();
    if (stage.kind != StageKind::preprocess && !compiles_source) return {};
    Words command = stage.command;
    if (compiles_source) command.emplace_back("-E");
    const ToolRun run = TRY(tools_.observe(command));
    if (!run.finished.exit.succeeded())
      return fail("the preprocessor {}\n{}", run.finished.exit.describe(),
                  trim(run.finished.messages.err));
    key.add(portable(TRY(read_file(stage.outputs.front()))));
    // The compiler proper, behind its driver.
    for (const Fact& fact : run.recording.dependencies.facts()) {
      if (fact.kind == Fact::Kind::large_file && is_executable_file(fact.subject) &&
          !contains(fact.subject, ".so"))
        add_program(fact.subject);
    }
    return {};
  }

  KeyBuilder key{"result"};

 private:
  [[nodiscard]] std::string portable(std::string_view text) const {
    return tools_.scratch().without_path(text);
  }

  void add_program(const std::string& path) {
    struct stat tool {};
    stat(path.c_str(), &tool);
    key.add(static_cast<std::uint64_t>(tool.st_size))
        .add(static_cast<std::uint64_t>(tool.st_mtim.tv_sec));
  }

  // Any part of a word may name one: an option file, a linker script or a library.
  void add_named_files(const Words& words) {
    for (const std::string& word : words) {
      if (word.starts_with("-L")) library_folders_.push_back(word.substr(2));
    }
    for (const std::string& word : words) {
      Words paths = split(replace_all(replace_all(word, "=", ","), "@", ","), ',');
      paths.push_back(word);
      for (const std::string& folder : word.starts_with("-l") ? library_folders_ : Words{})
        paths.push_back(fmt::format("{}/lib{}.a", folder, word.substr(2)));
      for (const std::string& path : paths)
        add_file(path,
                 contains(word, "@") || contains(word, "options-file") || contains(word, "-optf"));
    }
    for (const char* option : {"--options-file", "-optf"}) {
      for (const std::string& path : split(word_after(words, option), ',')) add_file(path, true);
    }
  }

  void add_file(const std::string& path, bool has_options) {
    struct stat status {};
    if (is_inside(path, tools_.scratch().path()) || stat(path.c_str(), &status) != 0 ||
        !S_ISREG(status.st_mode) || !seen_.emplace(path, has_options).second)
      return;
    const std::string content = read_file(path).value_or("");
    key.add(content);
    if (has_options && content.size() <= largest_option_file)
      add_named_files(split(
          replace_all(replace_all(replace_all(content, "\"", ""), "\r", ""), "\n", " "), ' '));
  }

  const ToolRunner& tools_;
  Words library_folders_;
  std::set<std::pair<std::string, bool>> seen_;
};

}  // namespace

Result<std::string> result_key(const Request& request, const Settings& settings,
                               const Cancellation& cancellation) {
  Request plain = request;
  plain.arguments = without_options(request.arguments, TRY(read_plannable(request)),
                                    {"keep", "keep-dir", "save-temps"});
  const auto workspace = TRY(Workspace::open(request.environment, settings, cancellation));
  const Plan plan = TRY(ask_for_plan(plain, TRY(read_plannable(plain)), *workspace));
  ResultKey result(workspace->tools());
  result.key.add(settings.exact ? "exact" : "");
  for (const std::string& input : plan.arguments.inputs()) result.key.add(TRY(read_file(input)));
  for (const Stage& stage : plan.stages) {
    if (!stage.command.empty()) TRY(result.add_stage(stage));
  }
  return result.key.public_key();
}

}  // namespace cukiln
