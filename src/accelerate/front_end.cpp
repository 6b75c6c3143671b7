#include "accelerate/front_end.hpp"

#include "accelerate/cached_stage.hpp"
#include "accelerate/snapshot/neutral_names.hpp"
#include "accelerate/snapshot/self_test.hpp"
#include "accelerate/snapshot/snapshot.hpp"
#include "formats/preprocessed.hpp"

namespace cukiln {
namespace {

Result<Products> run_in_snapshot(Workspace& workspace, const Stage& stage, StageControl& control) {
  if (!workspace.options.uses_snapshots) return fail("a debug build takes none");
  if (stage.inputs.size() != 1) return fail("the input is already preprocessed");
  const Words command = TRY(neutral_command(stage, workspace.scratch.path()));
  const std::string text = TRY(read_file(stage.inputs.front()));
  const SplitSource source = TRY(split_preprocessed(text));
  const Snapshot snapshot = TRY(Snapshot::describe(workspace, command, source.prefix));
  TRY(check_snapshots_work(workspace, stage, snapshot));
  Products products = TRY(snapshot.compile(workspace, source.tail));
  if (stage.module_id_stage) TRY(control.finish_after(*stage.module_id_stage));
  TRY(write_with_real_names(stage, workspace.environment, products));
  return products;
}

}  // namespace

Result<Products> run_behind_gate(const Workspace& workspace, const Stage& stage,
                                 const StageControl& control, Environment extra) {
  if (stage.kind == StageKind::device_front_end) extra.set(hook::huge_pages_variable, "1");
  if (stage.module_id_stage) {
    extra.set(hook::gated_variable, stage.module_id_file());
    extra.set(hook::gate_variable, control.gate_of(*stage.module_id_stage));
  }
  return run_as_planned(workspace, stage, extra);
}

Result<Products> run_front_end(Workspace& workspace, const Stage& stage, StageControl& control) {
  auto faster = run_in_snapshot(workspace, stage, control);
  if (faster) return faster;
  workspace.note(fmt::format("no snapshot of {}: {}", stage.name(), faster.error().message));
  const auto run = [&]() -> Result<Products> {
    Products products = TRY(run_behind_gate(workspace, stage, control));
    const std::string id_file = stage.module_id_file();
    if (has_word(stage.outputs, id_file))
      check_module_id_repeats(TRY(read_file(id_file)), products.dependencies);
    return products;
  };
  if (stage.module_id_stage) return run_gated_through_store(workspace, stage, control, run);
  // Relocatable code whose module id is not written down may have one that must not repeat.
  const bool id_is_unseen =
      has_word(stage.command, "--device-c") && !has_word(stage.command, "--gen_c_file_name");
  return id_is_unseen ? run() : run_through_store(workspace, stage, run);
}

}  // namespace cukiln
