#include "plan/plan.hpp"

#include <sys/stat.h>

#include <map>

#include "base/file.hpp"
#include "formats/shell_words.hpp"

namespace cukiln {
namespace {

constexpr std::string_view line_prefix = "#$ ";
constexpr std::string_view dependency_step = "-- Filter Dependencies -- > ";

// Temporary names hold nvcc's process id, which would reach the outputs and the keys.
std::string without_process_id(std::string_view text) {
  constexpr std::string_view stem = "tmpxft_";
  constexpr std::string_view fixed = "tmpxft_00000000_00000000-";
  std::string result(text);
  for (std::size_t at = 0; (at = result.find(stem, at)) != std::string::npos; at += stem.size()) {
    if (std::string_view(result)
            .substr(at)
            .substr(std::min(result.size() - at, stem.size() + 8))
            .starts_with("_00000000-")) {
      result.replace(at, fixed.size(), fixed);
    }
  }
  return result;
}

// With --threads, nvcc collects each tool's messages in files of its own.
std::string_view without_capture(std::string_view line) {
  line = trim(line);
  if (!line.ends_with("_stderr") || !contains(line, "_stdout 2>")) return line;
  return line.substr(0, line.rfind(" > "));
}

std::optional<std::string> attached_value(const Words& command, std::string_view option) {
  for (const std::string& word : command) {
    if (word.starts_with(option)) return word.substr(option.size());
  }
  return std::nullopt;
}

Result<StageKind> kind_of(const Words& command) {
  const std::string_view tool = base_name(command.front());
  if (tool == "cudafe++") return StageKind::host_front_end;
  if (tool == "cicc") return StageKind::device_front_end;
  if (tool == "ptxas") return StageKind::assemble;
  if (tool == "fatbinary") return StageKind::fat_binary;
  if (tool == "nvlink") return StageKind::device_link;
  if (has_word(command, "-o")) {
    if (has_word(command, "-E")) return StageKind::preprocess;
    if (has_word(command, "-c")) return StageKind::host_compile;
    if (has_word(command, "-Wl,--start-group")) return StageKind::host_link;
  }
  return fail("the plan has an unknown stage, {}", tool);
}

Words outputs_of(StageKind kind, const Words& command) {
  Words options{"-o"};
  if (kind == StageKind::host_front_end) options = {"--gen_c_file_name"};
  if (kind == StageKind::device_front_end) {
    options = {"-o", "-olto", "--gen_c_file_name", "--stub_file_name", "--gen_device_file_name"};
  }
  // With --ptx, cicc is given a file for the module id, and does not write it.
  if (has_word(command, "--gen_module_id_file") && has_word(command, "--gen_c_file_name"))
    options.emplace_back("--module_id_file_name");
  Words outputs;
  for (const std::string& option : options) {
    if (has_word(command, option)) outputs.push_back(word_after(command, option));
  }
  for (const char* option : {"--create=", "--embedded-fatbin=", "--register-link-binaries="}) {
    if (auto path = attached_value(command, option)) outputs.push_back(std::move(*path));
  }
  return outputs;
}

// Where `path` stands in word `index` of a stage's command, if that word refers to the file.
std::optional<std::size_t> find_path(const Stage& stage, std::size_t index,
                                     const std::string& path) {
  const std::string& word = stage.command[index];
  // These are names to write into the output, not files to open.
  const std::string& option = stage.command[index - 1];
  if (is_one_of(option, {"--include_file_name", "--orig_src_file_name"}) ||
      word.starts_with("--ident=") ||
      (option == "--stub_file_name" && stage.kind == StageKind::host_front_end)) {
    return std::nullopt;
  }
  if (word == path) return 0;
  if (word.starts_with("--") && word.ends_with("=" + path)) return word.size() - path.size();
  if (word.starts_with("-D") && word.ends_with("=\"" + path + "\""))
    return word.size() - path.size() - 1;
  return std::nullopt;
}

bool mentions(const Stage& stage, const std::string& path) {
  for (std::size_t i = 1; i < stage.command.size(); ++i) {
    if (find_path(stage, i, path)) return true;
  }
  return false;
}

// The generated host code includes a stub from cicc, which includes the fat binary.
Words included_by_generated_code(const std::vector<Stage>& stages, const Stage& host_front_end) {
  Words names{word_after(host_front_end.command, "--stub_file_name")};
  for (const Stage& stage : stages) {
    if (stage.kind == StageKind::device_front_end &&
        base_name(word_after(stage.command, "--stub_file_name")) == names.front()) {
      names.push_back(word_after(stage.command, "--include_file_name"));
    }
  }
  return names;
}

Result<> connect(const std::vector<Stage>& earlier, Stage& stage) {
  Words included;
  for (std::size_t index = 0; index < earlier.size(); ++index) {
    const Stage& maker = earlier[index];
    for (const std::string& file : maker.outputs) {
      // The device link of each target writes one list again. As an input, it keeps their order.
      const bool are_links = stage.kind == StageKind::device_link && maker.kind == stage.kind;
      if (has_word(stage.outputs, file) && !are_links) return fail("two stages write {}", file);
      const bool filtered =
          stage.kind == StageKind::dependency_file && maker.kind == StageKind::preprocess;
      if (!filtered && !mentions(stage, file) && !has_word(included, base_name(file))) continue;
      if (file == stage.module_id_file()) {
        stage.module_id_stage = index;
        continue;
      }
      stage.inputs.push_back(file);
      stage.after.push_back(index);
      if (maker.kind == StageKind::host_front_end)
        included = included_by_generated_code(earlier, maker);
    }
  }
  const auto found = [&](const std::string& name) {
    return std::any_of(stage.inputs.begin(), stage.inputs.end(),
                       [&](const std::string& input) { return base_name(input) == name; });
  };
  if (!std::all_of(included.begin(), included.end(), found) || included.size() == 1) {
    return fail("no stage makes the stub that the generated host code includes");
  }
  return {};
}

// Returns the line's stage, if it is one.
Result<std::optional<Stage>> parse_line(std::string_view line, const Words& unset, Plan& plan) {
  if (line.starts_with(dependency_step)) {
    return Stage{.kind = StageKind::dependency_file,
                 .outputs = {std::string(line.substr(dependency_step.size()))}};
  }
  if (line.starts_with("rm ")) {
    plan.removed.emplace_back(line.substr(3));
    return std::nullopt;
  }
  const auto* name_end = std::find_if_not(line.begin(), line.end(), is_name_character);
  if (name_end != line.end() && *name_end == '=') {
    if (!plan.stages.empty()) return fail("the plan sets a variable between its stages");
    plan.variables.set({line.begin(), name_end}, {name_end + 1, line.end()});
    return std::nullopt;
  }
  plan.has_threads |= without_capture(line) != trim(line);
  Environment known = plan.variables;
  for (const std::string& name : unset) known.set(name, known.get(name));
  const auto command = split_shell_words(without_capture(line), known);
  if (!command) return fail("a command needs a shell: {}", command.error().message);
  if (command->empty()) return fail("the plan has an empty command");
  const StageKind kind = TRY(kind_of(*command));
  return Stage{.kind = kind, .command = *command, .outputs = outputs_of(kind, *command)};
}

void move_file(Plan& plan, const std::string& from, const std::string& to) {
  for (Stage& stage : plan.stages) {
    for (std::size_t i = 1; i < stage.command.size(); ++i) {
      if (const auto at = find_path(stage, i, from)) stage.command[i].replace(*at, from.size(), to);
    }
    std::replace(stage.inputs.begin(), stage.inputs.end(), from, to);
    std::replace(stage.outputs.begin(), stage.outputs.end(), from, to);
  }
}

}  // namespace

std::string Stage::name() const {
  if (kind == StageKind::finished_object) return "the host object";
  return command.empty() ? "the dependency file" : std::string(base_name(command.front()));
}

Result<Plan> parse_plan(std::string_view dryrun, const Words& unset) {
  const std::string text = without_process_id(dryrun);
  Plan plan;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (!line.starts_with(line_prefix)) {
      if (!line.starts_with("nvcc warning"))
        return fail("nvcc's plan has a line that is not understood");
      plan.warnings.append(line).push_back('\n');
      continue;
    }
    plan.closing_transcript.append(line).push_back('\n');
    if (auto stage = TRY(parse_line(line.substr(line_prefix.size()), unset, plan))) {
      stage->transcript = std::exchange(plan.closing_transcript, "");
      TRY(connect(plan.stages, *stage));
      plan.stages.push_back(std::move(*stage));
    }
  }
  if (plan.stages.empty()) return fail("nvcc's plan has no stages");
  return plan;
}

Result<> confine_to(const std::string& scratch, Plan& plan) {
  Words outside;
  for (const Stage& stage : plan.stages) {
    for (const std::string& file : stage.outputs) {
      if (!file.starts_with(scratch)) outside.push_back(file);
      if (std::count(stage.command.begin(), stage.command.end(), file) > 1) {
        return fail("{} is both read and written", file);
      }
    }
  }
  for (const std::string& file : outside) {
    const std::string_view name = base_name(file);
    if (has_word(plan.removed, file)) {
      move_file(plan, file, fmt::format("{}/{}", scratch, name));
      continue;
    }
    struct stat status {};
    if (lstat(file.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
      return fail("the output {} is not a regular file", file);
    }
    // A linker writes its output's name into it. Other tools go at most by the extension, and the
    // rest stays out of their keys.
    const bool is_linked = plan.stages.back().kind == StageKind::host_link &&
                           has_word(plan.stages.back().outputs, file);
    const std::string_view extension = name.substr(std::min(name.size(), name.rfind('.')));
    const std::string stem = fmt::format("{}/cukiln_output_{}", scratch, plan.deliveries.size());
    plan.deliveries.push_back(
        {is_linked ? fmt::format("{}/{}", stem, name) : stem + std::string(extension), file});
    move_file(plan, file, plan.deliveries.back().made_at);
  }
  return {};
}

Messages in_nvcc_order(const Plan& plan, const std::vector<Messages>& by_stage) {
  const bool verbose = plan.arguments.has("verbose");
  Messages messages{"", plan.warnings};
  for (std::size_t i = 0; i < by_stage.size(); ++i) {
    if (verbose) messages.err += plan.stages[i].transcript;
    messages.append(by_stage[i]);
  }
  for (const auto& [made_at, destination] : plan.deliveries) {
    for (std::string* text : {&messages.out, &messages.err})
      *text = replace_all(*text, made_at, destination);
  }
  return messages;
}

bool belongs_to_link(const Plan& plan, const Stage& stage) {
  return stage.kind == StageKind::device_link || stage.kind == StageKind::host_link ||
         std::any_of(stage.after.begin(), stage.after.end(),
                     [&](std::size_t index) { return belongs_to_link(plan, plan.stages[index]); });
}

}  // namespace cukiln
