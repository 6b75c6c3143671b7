#include "accelerate/verify.hpp"

#include "formats/cubin.hpp"
#include "formats/ptx.hpp"

namespace cukiln {
namespace {

Result<CubinOutline> outline_of(std::string_view code) {
  if (code.starts_with("\177ELF")) return outline_cubin(code);
  CubinOutline outline{.symbols = {}, .resources = {}, .opcodes = ptx_opcode_counts(code)};
  for (const PtxSymbol& symbol : ptx_symbols(code)) outline.symbols.emplace(symbol.name);
  return outline;
}

void compare_counts(std::map<std::string, Counts> theirs, std::map<std::string, Counts> ours,
                    std::string_view label, Words& differences) {
  for (const auto& [function, counts] : ours) {
    for (const auto& [name, count] : counts) theirs[function].try_emplace(name, 0);
  }
  for (const auto& [function, counts] : theirs) {
    for (const auto& [name, count] : counts) {
      if (const long own = ours[function][name]; own != count) {
        differences.push_back(
            fmt::format("{}: {}{}: nvcc {}, cukiln {}", function, label, name, count, own));
      }
    }
  }
}

// Each cubin, and the PTX of each target that is not assembled.
Words device_code_of(const Plan& plan) {
  Words files;
  for (const Stage& stage : plan.stages) {
    const std::string output = word_after(stage.command, "-o");
    if (stage.kind == StageKind::device_front_end && output.ends_with(".ptx"))
      files.push_back(output);
    if (stage.kind == StageKind::assemble && !output.empty()) {
      std::erase_if(files, [&](const std::string& file) { return has_word(stage.inputs, file); });
      files.push_back(output);
    }
  }
  return files;
}

// The same compile, with all that it writes kept in `folder`.
Words reference_command(const std::string& nvcc, const NvccArguments& arguments,
                        const std::string& folder) {
  Words command{nvcc, "--keep", "--keep-dir", folder};
  for (const NvccOption& option : arguments.options()) {
    if (!is_one_of(option.name, {"output-file", "output-directory", "keep", "keep-dir",
                                 "save-temps", "objdir-as-tempdir"}) &&
        !contains(option.name, "dependenc")) {
      command.insert(command.end(), option.words.begin(), option.words.end());
    }
  }
  const bool one_output = arguments.has("output-file") || arguments.inputs().size() == 1;
  if (one_output) {
    command.insert(command.end(),
                   {"-o", folder + (arguments.has("ptx") ? "/output.ptx" : "/output")});
  } else {
    command.insert(command.end(), {"-odir", folder});
  }
  return command;
}

Result<Words> compare_with_reference(const Workspace& workspace, const std::string& nvcc,
                                     const NvccArguments& arguments, const Plan& plan) {
  Command command{reference_command(nvcc, arguments, TRY(workspace.scratch.make_subfolder())),
                  workspace.environment};
  command.environment.unset("NVCC_PREPEND_FLAGS");
  command.environment.unset("NVCC_APPEND_FLAGS");
  command.environment.set("TMPDIR", workspace.scratch.path());
  const Finished built = TRY(run_captured(command, workspace.cancellation, SIGTERM));
  if (!built.exit.succeeded()) return fail("plain nvcc {}", built.exit.describe());
  command.arguments.emplace_back("--dryrun");
  const Words theirs = device_code_of(
      TRY(parse_plan(TRY(run_captured(command, workspace.cancellation)).messages.err)));
  const Words ours = device_code_of(plan);
  if (theirs.size() != ours.size()) return fail("plain nvcc has another plan");
  if (ours.empty()) return Words{"there is no device code to compare"};

  Words lines;
  bool identical = true;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const std::string reference = TRY(read_file(theirs[i]));
    const std::string own = TRY(read_file(ours[i]));
    identical = identical && reference == own;
    for (const std::string& difference : TRY(compare_device_code(reference, own))) {
      lines.push_back(fmt::format("{} differs: {}", base_name(theirs[i]), difference));
    }
  }
  if (lines.empty()) {
    lines.emplace_back(identical ? "the device code is byte for byte nvcc's"
                                 : "symbols, resources and instruction counts equal nvcc's");
  }
  return lines;
}

}  // namespace

Result<Words> compare_device_code(std::string_view theirs, std::string_view ours) {
  const CubinOutline reference = TRY(outline_of(theirs));
  const CubinOutline own = TRY(outline_of(ours));
  Words differences;
  for (const std::string& name : reference.symbols) {
    if (!own.symbols.contains(name)) differences.push_back("only nvcc has the symbol " + name);
  }
  for (const std::string& name : own.symbols) {
    if (!reference.symbols.contains(name))
      differences.push_back("only cukiln has the symbol " + name);
  }
  compare_counts(reference.resources, own.resources, "", differences);
  compare_counts(reference.opcodes, own.opcodes, "opcode ", differences);
  return differences;
}

Words verify_against_nvcc(const Workspace& workspace, const std::string& nvcc,
                          const NvccArguments& arguments, const Plan& plan) {
  const auto lines = compare_with_reference(workspace, nvcc, arguments, plan);
  return lines ? *lines : Words{"could not compare: " + lines.error().message};
}

}  // namespace cukiln
