#include "ways/tool_test.hpp"

namespace cukiln {
namespace {

Result<Stage> in_folder_of_its_own(const StageJob& job) {
  const std::string folder = TRY(job.tools.scratch().make_subfolder());
  Stage stage = job.stage;
  for (Words* words : {&stage.command, &stage.inputs, &stage.outputs}) {
    for (std::string& word : *words) word = replace_all(word, job.tools.scratch().path(), folder);
  }
  return stage;
}

Result<> verdict_of(const Result<Products>& tested) {
  if (tested && tested->messages.empty()) return {};
  return decline(tested || tested.error().is_rejection() ? because::toolkit : tested.error().reason,
                 "the self-test failed: {}",
                 tested ? tested->messages.err : tested.error().message);
}

}  // namespace

Result<Digest> program_identity(const Means& means, const std::string& program) {
  struct stat status {};
  if (stat(means.tools.environment().find_program(program).c_str(), &status) != 0)
    return fail("{} is missing", program);
  KeyBuilder key("program");
  add_ambient_variables(means.tools.user_environment(), key);
  add_trust(means.settings, key);
  return key.add(Encoder().put(hook::stamp_of(status)).bytes()).key();
}

std::optional<Result<>> find_verdict(const Means& means, const Digest& key) {
  const auto found = means.cache.find(key);
  return found ? std::optional(verdict_of(found)) : std::nullopt;
}

Result<> test_once(const StageJob& job, const Digest& key, ToolTest test) {
  const auto run = [&]() -> Result<Products> {
    Findings findings;
    const Stage stage = TRY(in_folder_of_its_own(job));
    return test(
        {{job.settings, job.store, job.cache, job.tools, findings}, job.plan, stage, job.control});
  };
  return verdict_of(job.cache.find_or_make(key, job.tools.cancellation(), run));
}

}  // namespace cukiln
