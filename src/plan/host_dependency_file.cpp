#include "plan/host_dependency_file.hpp"

#include "base/file.hpp"

namespace cukiln {
namespace {

Words without_dependency_flags(const Words& command) {
  Words kept;
  for (auto word = command.begin(); word != command.end(); ++word) {
    if (is_one_of(*word, {"-MF", "-MT", "-MQ"}) && word + 1 != command.end()) {
      ++word;
    } else if (!starts_with_one_of(*word, {"-MD", "-MMD", "-MP", "-MF", "-MT", "-MQ"})) {
      kept.push_back(*word);
    }
  }
  return kept;
}

}  // namespace

Result<> plan_host_dependency_file(Plan& plan) {
  const auto writes_one = [](const Stage& stage) {
    return has_word(stage.command, "-MD") || has_word(stage.command, "-MMD");
  };
  if (std::none_of(plan.stages.begin(), plan.stages.end(), writes_one)) return {};
  Stage& compile = plan.stages.back();
  Words& command = compile.command;
  const auto count = [&](std::string_view start) {
    return std::count_if(command.begin(), command.end(),
                         [&](const std::string& word) { return word.starts_with(start); });
  };
  if (compile.kind != StageKind::host_compile || plan.arguments.inputs().size() != 1 ||
      belongs_to_link(plan, compile) || count("-MF") != (has_word(command, "-MF") ? 1 : 0))
    return fail("the host compiler's -MD is known only with -c and one source");
  for (Stage& stage : plan.stages) {
    if (stage.kind == StageKind::preprocess)
      stage.command = without_dependency_flags(stage.command);
  }
  const std::string object = compile.outputs.front();
  const std::size_t extension = base_name(object).rfind('.');
  if (!has_word(command, "-MF")) {
    const std::size_t cut =
        extension == std::string_view::npos ? 0 : base_name(object).size() - extension;
    command.insert(command.begin() + 1, {"-MF", object.substr(0, object.size() - cut) + ".d"});
  }
  // Attached, so that it is not taken for the file itself.
  if (count("-MT") + count("-MQ") == 0) command.insert(command.begin() + 1, "-MQ" + object);
  compile.outputs.push_back(word_after(command, "-MF"));
  return {};
}

}  // namespace cukiln
