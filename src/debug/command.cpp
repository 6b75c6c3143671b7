#include "debug/command.hpp"

#include "base/file.hpp"

namespace cukiln {
Words with_debug_flags(Words words, const NvccArguments& read) {
  if (!read.has("device-debug")) words.insert(words.begin(), "-G");
  if (!read.has("debug")) words.insert(words.begin(), "-g");
  return words;
}

Words without_generic_pass(Words words, const NvccArguments& read) {
  std::vector<NvccOption> targets;
  for (const NvccOption& option : read.options()) {
    if (is_one_of(option.name, {"cubin", "ptx", "optix-ir", "ltoir", "gpu-code"})) return words;
    if (is_one_of(option.name, {"gpu-architecture", "generate-code"})) targets.push_back(option);
  }
  if (targets.size() != 1) return words;
  const std::string& target = targets.front().value;
  if (!target.starts_with("sm_") || !parse_number<unsigned>(target.substr(3, target.size() - 4)) ||
      (target.back() != 'a' && target.back() != 'f')) {
    return words;
  }
  replace_option(words, targets.front(),
                 {fmt::format("-gencode=arch=compute_{0},code=sm_{0}", target.substr(3)),
                  fmt::format("-gencode=arch=compute_{0},code=compute_{0}", target.substr(3))});
  return words;
}

bool makes_debug_ptx(const Stage& stage) {
  return stage.kind == StageKind::device_front_end && has_word(stage.command, "-g") &&
         has_word(stage.command, "-O0") && !has_word(stage.command, "--emit-optix-ir") &&
         !has_word(stage.command, "-lto") && !has_word(stage.command, "-olto");
}

void drop_device_code_text(Plan& plan) {
  for (Stage& stage : plan.stages) {
    const std::string file = word_after(stage.command, "--gen_device_file_name");
    if (makes_debug_ptx(stage) && std::erase(stage.outputs, file) > 0) plan.removed.push_back(file);
  }
}

Words system_folders_of(const Plan& plan, const NvccArguments& arguments) {
  Words folders;
  if (const auto toolkit = plan.variables.find("TOP")) folders.push_back(*toolkit);
  for (const NvccOption& option : arguments.options()) {
    if (option.name != "system-include") continue;
    for (std::string& folder : split(option.value, ',')) folders.push_back(std::move(folder));
  }
  return folders;
}

}  // namespace cukiln
