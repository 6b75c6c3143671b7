#include "tools/verify.hpp"

#include "formats/comparison.hpp"
#include "formats/module_id.hpp"

namespace cukiln {
namespace {

// PTX, cubins and objects. What is linked follows from those.
Words code_files_of(const Plan& plan) {
  Words files;
  for (const Stage& stage : plan.stages) {
    const bool makes_code = stage.kind == StageKind::device_front_end ||
                            stage.kind == StageKind::assemble ||
                            stage.kind == StageKind::host_compile;
    if (makes_code && has_word(stage.command, "-o") && !belongs_to_link(plan, stage))
      files.push_back(word_after(stage.command, "-o"));
  }
  return files;
}

// The same compile, with all that it writes kept in `folder`.
Words reference_command(const std::string& nvcc, const NvccArguments& arguments,
                        const std::string& folder) {
  Words command{nvcc, "--keep", "--keep-dir", folder};
  for (const NvccOption& option : arguments.options()) {
    if (!is_one_of(option.name, {"output-file", "output-directory", "keep", "keep-dir",
                                 "save-temps", "objdir-as-tempdir", "verbose"}) &&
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

Words module_ids_of(const Plan& plan) {
  Words ids;
  for (const Stage& stage : plan.stages) {
    if (has_word(stage.outputs, stage.module_id_file()))
      ids.push_back(read_file(stage.module_id_file()).value_or(""));
  }
  return ids;
}

// Those of a file that defines nothing external differ in each run.
std::string with_our_module_ids(std::string bytes, const Plan& theirs, const Plan& ours) {
  const Words from = module_ids_of(theirs);
  const Words to = module_ids_of(ours);
  for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
    if (holds_process_id(from[i]) && from[i].size() == to[i].size())
      bytes = replace_all(bytes, from[i], to[i]);
  }
  return bytes;
}

Result<Words> compare_with_reference(const Request& request, const Plan& plan, const Finished& ours,
                                     const ScratchFolder& scratch,
                                     const Cancellation& cancellation) {
  Command command{reference_command(request.program, plan.arguments, TRY(scratch.make_subfolder())),
                  request.environment};
  command.environment.unset("NVCC_PREPEND_FLAGS");
  command.environment.unset("NVCC_APPEND_FLAGS");
  command.environment.set("TMPDIR", scratch.path());
  const Finished theirs = TRY(run_captured(command, cancellation, SIGTERM));
  Words lines =
      plan.arguments.has("verbose") ? Words{} : compare_messages(theirs.messages, ours.messages);
  if (theirs.exit.status != ours.exit.status)
    lines.push_back(
        fmt::format("the status: nvcc has {}, cukiln {}", theirs.exit.status, ours.exit.status));
  if (!theirs.exit.succeeded() || !ours.exit.succeeded()) return lines;

  command.arguments.emplace_back("--dryrun");
  const Plan reference = TRY(parse_plan(TRY(run_captured(command, cancellation)).messages.err));
  const Words our_files = code_files_of(plan);
  const Words their_files = code_files_of(reference);
  if (their_files.size() != our_files.size()) return fail("plain nvcc has another plan");
  for (std::size_t i = 0; i < our_files.size(); ++i) {
    const std::string expected = TRY(read_file(their_files[i]));
    for (const std::string& difference : compare_outputs(
             with_our_module_ids(expected, reference, plan), TRY(read_file(our_files[i])))) {
      // Its fat binary holds the files before it.
      if (!contains(difference, "PTX for ") && !contains(difference, "cubin for "))
        lines.push_back(fmt::format("{} differs: {}", base_name(their_files[i]), difference));
    }
  }
  return lines;
}

}  // namespace

Words verify_against_nvcc(const Request& request, const Plan& plan, const Finished& ours,
                          const ScratchFolder& scratch, const Cancellation& cancellation) {
  const auto lines = compare_with_reference(request, plan, ours, scratch, cancellation);
  if (!lines) return {"could not compare: " + lines.error().message};
  return lines->empty() ? Words{"the status, messages, symbols, data and instructions are nvcc's"}
                        : *lines;
}

}  // namespace cukiln
