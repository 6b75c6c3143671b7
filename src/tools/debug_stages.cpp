#include "tools/debug_stages.hpp"

#include "base/stopwatch.hpp"
#include "debug/command.hpp"
#include "debug/inlining.hpp"
#include "debug/shrink/shrink.hpp"
#include "debug/shrink/stack_estimate.hpp"
#include "debug/stack_guard.hpp"
#include "ways/planned.hpp"
#include "ways/ways.hpp"

namespace cukiln {
namespace {

bool has_host_code(const Plan& plan) {
  return std::any_of(plan.stages.begin(), plan.stages.end(),
                     [](const Stage& stage) { return stage.kind == StageKind::host_front_end; });
}

bool compiles_generated_code(const Plan& plan, const Stage& stage) {
  return stage.kind == StageKind::host_compile &&
         std::any_of(stage.after.begin(), stage.after.end(), [&](std::size_t index) {
           return plan.stages[index].kind == StageKind::host_front_end;
         });
}

Result<Messages> compile_with_stack_guard(const StageJob& job, std::uint64_t bytes) {
  Stage stage = job.stage;
  // Named after the stage's input, so that its key is the same in each build.
  const std::string header =
      fmt::format("{}/{}.guard.h", job.tools.scratch().path(), base_name(stage.inputs.front()));
  TRY(write_file(header, stack_guard_header(bytes)));
  stage.command.insert(stage.command.begin() + 1, {"-include", header});
  stage.inputs.push_back(header);
  job.findings.note(fmt::format("launches raise the stack limit to {} bytes", bytes));
  return run_stage({job, job.plan, stage, job.control});
}

}  // namespace

Result<Messages> run_for_debugging(const StageJob& job) {
  const bool is_front_end =
      job.stage.kind == StageKind::host_front_end || job.stage.kind == StageKind::device_front_end;
  return is_front_end && !job.plan.arguments.keeps_intermediates()
             ? run_by_first_way(job, std::array{&stored_way})
             : run_stage(job);
}

Result<Messages> DebugStages::run(const StageJob& job) {
  const Stage& stage = job.stage;
  if (makes_debug_ptx(stage)) return make_shrunk_ptx(job);
  const std::uint64_t stack = job.settings.debug.stack.value_or(need_stack(stage, 0));
  if (stack > 0 && compiles_generated_code(job.plan, stage))
    return compile_with_stack_guard(job, stack);
  Messages messages = TRY(run_for_debugging(job));
  if (contains(messages.err, "cannot be statically determined"))
    need_stack(stage, smallest_stack_estimate);
  if (stage.kind == StageKind::device_front_end)
    messages.err +=
        "cukiln: this code is optimised, as with -dopt, so it is compiled as nvcc would\n";
  return messages;
}

Result<Linkage> keep_calls_as_calls(const Stage& stage) {
  if (stage.inputs.size() != 1) return fail("the input is already preprocessed");
  std::string text = TRY(read_file(stage.inputs.front()));
  Linkage linkage = read_linkage(text, has_word(stage.command, "--device-c"));
  remove_forced_inlining(text);
  TRY(publish_file(stage.inputs.front(), text));
  return linkage;
}

FileRoles file_roles_for(const Means& means, const Plan& plan, const Stage& stage) {
  return {means.settings.debug.step, word_after(stage.command, "--orig_src_path_name"),
          system_folders_of(plan, plan.arguments),
          [&findings = means.findings](const std::string& path) {
            Dependencies seen;
            observe_path(path, seen);
            findings.depend_on(seen);
          }};
}

Result<Messages> DebugStages::make_shrunk_ptx(const StageJob& job) {
  const Stage& stage = job.stage;
  const Linkage linkage = TRY(keep_calls_as_calls(stage));
  Messages messages = TRY(run_for_debugging(job));
  const std::string path = word_after(stage.command, "-o");
  const Stopwatch stopwatch;
  const std::string whole = TRY(read_file(path));
  const ShrunkPtx shrunk = TRY(shrink_ptx(whole, file_roles_for(job, job.plan, stage), linkage));
  TRY(write_file(path, shrunk.text));
  job.findings.note(fmt::format("{}: {} of {} functions stay, and {} of {}, after {:.2f} s",
                                word_after(stage.command, "-arch"), shrunk.functions_after,
                                shrunk.functions_before, format_size(shrunk.text.size()),
                                format_size(whole.size()), stopwatch.seconds()));
  if (need_stack(stage, shrunk.stack_estimate) > 0 && !has_host_code(job.plan)) {
    messages.err += fmt::format(
        "cukiln: a kernel's stack cannot be sized; set CU_LIMIT_STACK_SIZE to {} before launching "
        "it\n",
        shrunk.stack_estimate);
  }
  return messages;
}

std::uint64_t DebugStages::need_stack(const Stage& stage, std::uint64_t bytes) {
  const std::lock_guard lock(mutex_);
  for (const std::string& file : stage.inputs) bytes = std::max(bytes, stack_by_file_[file]);
  for (const std::string& file : stage.outputs) stack_by_file_[file] = bytes;
  return bytes;
}

}  // namespace cukiln
