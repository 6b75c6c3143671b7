#include "ways/earlier_result.hpp"

#include "base/wire.hpp"
#include "kernels/cicc_halves.hpp"
#include "plan/dependency_file.hpp"
#include "prefix/positions.hpp"
#include "remote/conditions.hpp"
#include "ways/shared/portable_plan.hpp"
#include "ways/snapshot/neutral_names.hpp"

namespace cukiln {
namespace {

// The entry's last file.
struct Circumstances {
  std::string folder;  // The current one, if the outputs have it.
  std::vector<Condition> searches;
  Words messages;  // Two for each stage.
  static auto fields(auto& self) { return std::tie(self.folder, self.searches, self.messages); }
};

Machine machine_of(const Means& means, const Plan& plan) {
  return {means.store, Roots({toolkit_folders(plan).front()}), means.tools.user_environment(),
          means.tools.environment()};
}

// The tools after these two see only what they wrote.
bool ignores_positions(const Stage& stage) {
  if (stage.kind == StageKind::host_compile) return host_ignores_positions(stage.command);
  if (stage.kind != StageKind::device_front_end) return true;
  Words known = stage.command;
  std::erase(known, "--device-c");
  return !has_word(known, "-generate-line-info") &&
         CiccHalves::divide(known, stage.inputs.front(), "");
}

std::string both_current_folders(const Means& means) {
  return folder_as_cicc_sees_it(means.tools.user_environment()) + '\n' + current_folder();
}

}  // namespace

EarlierResult::EarlierResult(const Means& means, const Plan& plan, const Digest& variety)
    : means_(means), plan_(plan), variety_(variety) {
  // A link has its output's name, and its stages before it are in the store one by one.
  if (std::any_of(plan.stages.begin(), plan.stages.end(),
                  [&](const Stage& stage) { return belongs_to_link(plan, stage); }))
    return;
  KeyBuilder key = key_of_commands("result by files", true);
  const NvccArguments& arguments = plan.arguments;
  for (const NvccOption& option : arguments.options()) {
    if (!contains(option.name, "dependenc") || option.name == "dependency-output") continue;
    key.add(option.name).add(option.value).add(arguments.value("output-directory"));
    if (!arguments.has("dependency-target-name")) key.add(arguments.value("output-file"));
  }
  files_key_ = key.key();
}

// Without the preprocessors, nothing is left that would put the toolkit's path into an output.
KeyBuilder EarlierResult::key_of_commands(std::string_view purpose, bool with_preprocessors) const {
  const Roots toolkit =
      with_preprocessors ? Roots(Words{}) : Roots({toolkit_folders(plan_).front()});
  KeyBuilder key = shared_key(purpose, means_, plan_, toolkit);
  add_trust(means_.settings, key);
  key.add(variety_)
      .add(toolkit_folders(plan_).back())
      .add(means_.tools.user_environment().get("LD_LIBRARY_PATH"));
  key.add(means_.settings.exact ? "exact" : "").add(means_.settings.to_terminal ? "terminal" : "");
  for (const Stage& stage : plan_.stages) {
    if (stage.kind == StageKind::preprocess && !with_preprocessors) continue;
    key.add(stage.command.size());
    for (const std::string& word : stage.command) {
      const std::size_t option = word.starts_with("-I") ? 2 : 0;
      key.add(word.substr(0, option) +
              toolkit.portable(means_.tools.scratch().without_path(word.substr(option))));
    }
  }
  return key;
}

std::optional<std::vector<Messages>> EarlierResult::find_by_files() {
  if (files_key_)
    lock_ = means_.store.lock(*files_key_, means_.tools.cancellation()).value_or(Descriptor());
  auto found = files_key_ ? restore(*files_key_, false) : decline(because::not_applicable);
  return found ? std::optional(std::move(*found)) : std::nullopt;
}

std::optional<std::vector<Messages>> EarlierResult::find_by_code() {
  if (!files_key_) return std::nullopt;
  KeyBuilder key = key_of_commands("result by code", false);
  for (const Stage& stage : plan_.stages) {
    if (stage.kind != StageKind::preprocess) {
      if (stage.inputs.empty() || !ignores_positions(stage)) return std::nullopt;
      continue;
    }
    const auto text = read_file(stage.outputs.front());
    const auto code = text ? digest_without_positions(*text) : std::nullopt;
    if (!code) return std::nullopt;
    key.add(*code);
  }
  auto found = restore(code_key_.emplace(key.key()), true);
  return found ? std::optional(std::move(*found)) : std::nullopt;
}

Result<std::vector<Messages>> EarlierResult::restore(const Digest& key, bool by_code) const {
  Products products = TRY(means_.cache.find(key));
  const auto about = wire::decode<Circumstances>(products.files.back().content);
  if (!about || (!about->folder.empty() && about->folder != both_current_folders(means_)))
    return decline(because::changed_input);
  products.dependencies.merge(TRY(check_conditions(about->searches, machine_of(means_, plan_))));
  for (std::size_t index = 0; index < plan_.deliveries.size(); ++index)
    TRY(write_file(plan_.deliveries[index].made_at, products.files.at(index).content));
  std::vector<Messages> messages;
  for (const Stage& stage : plan_.stages) {
    if (by_code && stage.kind == StageKind::dependency_file)
      TRY(write_dependency_file(plan_.arguments, stage));
    const auto said = [&](std::size_t stream) {
      return means_.tools.scratch().with_path(about->messages.at(2 * messages.size() + stream));
    };
    messages.push_back({said(0), said(1)});
  }
  means_.findings.depend_on(products.dependencies);
  return messages;
}

// Empty if they have none. Line information has it before each relative path.
std::string EarlierResult::folder_in_outputs(const Dependencies& dependencies) const {
  std::string folders = both_current_folders(means_);
  const auto& facts = dependencies.facts();
  const bool has_relative_path = std::any_of(facts.begin(), facts.end(), [](const Fact& fact) {
    return (fact.kind == Fact::Kind::file || fact.kind == Fact::Kind::large_file) &&
           !fact.subject.starts_with('/');
  });
  for (const Stage& stage : plan_.stages) {
    if (records_current_folder(stage)) return folders;
    if (stage.kind != StageKind::device_front_end ||
        !has_word(stage.command, "-generate-line-info"))
      continue;
    // A #line directive can name a file too.
    const auto ptx = read_file(word_after(stage.command, "-o"));
    if (has_relative_path || !ptx || contains(*ptx, split(folders, '\n').front()) ||
        !is_plain_path(split(folders, '\n').front()))
      return folders;
  }
  return "";
}

Result<> EarlierResult::store(const Digest& key, const std::vector<Messages>& by_stage,
                              Dependencies dependencies) const {
  dependencies.settle();
  Circumstances about{folder_in_outputs(dependencies),
                      search_conditions(dependencies, machine_of(means_, plan_)),
                      {}};
  // What they say is in the circumstances.
  dependencies.forget_file("PATH");
  dependencies.forget_file("PWD");
  for (const Messages& messages : by_stage) {
    for (const std::string* text : {&messages.out, &messages.err})
      about.messages.push_back(means_.tools.scratch().without_path(*text));
  }
  Products products{.dependencies = std::move(dependencies)};
  for (const Delivery& delivery : plan_.deliveries)
    products.files.push_back(TRY(read_produced_file(delivery.made_at, "")));
  products.files.push_back({"", wire::encode(about)});
  return means_.cache.save(key, products);
}

void EarlierResult::save(const std::vector<Messages>& by_stage, bool was_compiled) const {
  if (!files_key_ || !store(*files_key_, by_stage, means_.findings.dependencies_anywhere())) return;
  if (!code_key_ || !was_compiled) return;
  // Of the tools after the preprocessor, only ptxas speaks without naming a line of the source.
  for (std::size_t index = 0; index < by_stage.size(); ++index) {
    const StageKind kind = plan_.stages[index].kind;
    if (kind != StageKind::preprocess && kind != StageKind::assemble && !by_stage[index].empty())
      return;
  }
  std::ignore = store(*code_key_, by_stage, means_.findings.dependencies_after_preprocessing());
}

}  // namespace cukiln
