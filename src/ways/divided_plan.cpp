#include "ways/divided_plan.hpp"

#include "formats/module_id.hpp"
#include "kernels/cicc_halves.hpp"
#include "toolchain/gcc_arguments.hpp"
#include "ways/host_object.hpp"

namespace cukiln {
namespace {

constexpr std::string_view embedded_option = "--embedded-fatbin=";

bool has_flag_starting(const Stage& stage, std::string_view start) {
  return std::any_of(stage.command.begin(), stage.command.end(),
                     [&](const std::string& flag) { return flag.starts_with(start); });
}

// Relocatable code has the id in names that the device link sees, and IR hides its symbols.
// The flags keep two variants of one source apart.
std::string lasting_id_end_for(const Plan& plan) {
  KeyBuilder flags("module id", KeyLife::lasting);
  std::set<std::string> sources;
  for (const Stage& stage : plan.stages) {
    const bool comes_twice =
        stage.kind == StageKind::host_front_end &&
        !sources.insert(word_after(stage.command, "--orig_src_path_name")).second;
    if (comes_twice || has_word(stage.command, "--device-c") || has_flag_starting(stage, "-flto") ||
        has_flag_starting(stage, "@"))
      return "";
    for (std::size_t at = 0; stage.kind == StageKind::preprocess && at < stage.command.size();
         ++at) {
      if (starts_with_one_of(stage.command[at], {"-D", "-U"}) ||
          (at > 0 && is_one_of(stage.command[at - 1], {"-D", "-U", "-include"})))
        flags.add(stage.command[at]);
    }
  }
  return lasting_id_end(flags.key().hex());
}

Stage empty_fat_binary(const Stage& real, const std::string& path) {
  Stage stage{.kind = StageKind::empty_fat_binary, .outputs = {path}};
  for (const std::string& word : real.command) {
    if (word.starts_with("--create=")) {
      stage.outputs.push_back(word.substr(word.find('=') + 1) + ".empty");
      stage.command.push_back(word + ".empty");
    } else if (!word.starts_with("--image")) {
      stage.command.push_back(word);
    }
  }
  return stage;
}

}  // namespace

DividedPlan::DividedPlan(const Plan& whole, const std::set<std::size_t>& halved, bool lasting_ids)
    : plan_(whole), id_end_(lasting_ids ? lasting_id_end_for(whole) : "") {
  plan_.stages.clear();
  for (; origin_ < whole.stages.size(); ++origin_) {
    Stage stage = whole.stages[origin_];
    stage.module_id_end = id_end_;
    if (halved.contains(origin_)) {
      add_halves(std::move(stage));
    } else if (stage.kind == StageKind::host_compile) {
      add_host_compile(std::move(stage));
    } else {
      add(std::move(stage));
    }
  }
}

std::size_t DividedPlan::add(Stage stage) {
  stage.after.clear();
  for (const std::string& input : stage.inputs) {
    if (makers_.at(input) != stage.stub_stage) stage.after.push_back(makers_.at(input));
  }
  if (stage.module_id_stage) stage.module_id_stage = makers_.at(stage.module_id_file());
  for (const std::string& output : stage.outputs) makers_[output] = plan_.stages.size();
  plan_.stages.push_back(std::move(stage));
  origins_.push_back(origin_);
  return plan_.stages.size() - 1;
}

void DividedPlan::add_halves(Stage stage) {
  const std::string ptx = word_after(stage.command, "-o");
  const std::string bitcode = ptx + ".bc";
  const CiccHalves halves =
      CiccHalves::divide(stage.command, stage.inputs.front(), bitcode).value();
  Stage back{.kind = StageKind::device_back_end,
             .command = back_half_command(halves.back, bitcode, ptx),
             .inputs = {bitcode},
             .outputs = {ptx},
             .whole_command = std::exchange(stage.command, halves.front)};
  stage.outputs = {bitcode, word_after(stage.command, "--stub_file_name")};
  if (has_word(stage.command, "--gen_module_id_file"))
    stage.outputs.push_back(stage.module_id_file());
  for (const std::string& path : by_products_of(stage.command)) plan_.removed.push_back(path);
  back.inputs.push_back(stage.module_id_file());
  add(std::move(stage));
  add(std::move(back));
}

void DividedPlan::add_host_compile(Stage stage) {
  const auto input_from = [&](StageKind kind) {
    const auto found = std::find_if(stage.inputs.begin(), stage.inputs.end(), [&](auto& input) {
      return plan_.stages[makers_.at(input)].kind == kind;
    });
    return found == stage.inputs.end() ? "" : *found;
  };
  const std::string fat_binary = input_from(StageKind::fat_binary);
  // Debug information has the fat binary's size.
  if (input_from(StageKind::host_front_end).empty() || fat_binary.empty() ||
      has_flag_starting(stage, "-flto") || has_host_debug_flag(stage.command)) {
    add(std::move(stage));
    return;
  }
  const std::size_t maker = makers_.at(fat_binary);
  const std::string real = fat_binary + ".real";
  Stage& changed = plan_.stages[maker];
  Stage empty = empty_fat_binary(changed, fat_binary);
  std::replace(changed.outputs.begin(), changed.outputs.end(), fat_binary, real);
  std::replace(changed.command.begin(), changed.command.end(),
               fmt::format("{}{}", embedded_option, fat_binary),
               fmt::format("{}{}", embedded_option, real));
  makers_[real] = maker;
  add(std::move(empty));
  const std::string object = stage.outputs.front();
  stage.stub_stage = makers_.at(input_from(StageKind::device_front_end));
  add(std::move(stage));
  add({.kind = StageKind::finished_object,
       .inputs = {object, fat_binary, real},
       .outputs = {object}});
}

PlanRun DividedPlan::undivided(PlanRun run) const {
  std::vector<Messages> messages(origins_[run.messages.size() - 1] + 1);
  for (std::size_t index = 0; index < run.messages.size(); ++index) {
    Messages& whole = messages[origins_[index]];
    const Messages& part = run.messages[index];
    // See whole_cicc_way.
    if (part.out.starts_with(whole.out) && part.err.starts_with(whole.err)) whole = {};
    whole.append(part);
  }
  return {std::move(messages), std::move(run.rejection)};
}

}  // namespace cukiln
