#include "ways/snapshot/front_end.hpp"

#include "cache/large_files.hpp"
#include "formats/module_id.hpp"
#include "ways/snapshot/cuts.hpp"
#include "ways/snapshot/neutral_names.hpp"
#include "ways/snapshot/self_test.hpp"
#include "ways/snapshot/templates.hpp"
#include "ways/snapshot/warm.hpp"

namespace cukiln {
namespace {

// Otherwise the host pass takes longer than this one, and needs the memory.
bool device_passes_take_longest(const Plan& plan) {
  const auto count = [&](StageKind kind) {
    return std::count_if(plan.stages.begin(), plan.stages.end(),
                         [&](const Stage& stage) { return stage.kind == kind; });
  };
  return count(StageKind::device_front_end) > count(StageKind::host_front_end);
}

Result<Products> run_cold(const StageJob& job, const Snapshot& snapshot, const Prefix& source,
                          const std::vector<Digest>& keys, WarmSnapshots& warm) {
  const CutChoice choice = choose_cut(job.store, snapshot.root(), source, keys);
  const auto [head, tail] = source.cut(choice.cut);
  ResidentCompiler resident = snapshot.resident(job, keys[choice.cut], head);
  resident.parent = choice.parent;
  // Where cicc makes the module id, only a snapshot can give it one that lasts.
  resident.is_needed =
      choice.has_come_before ||
      (snapshot.makes_device_code() && has_word(job.stage.command, "--gen_module_id_file") &&
       keeps_portable_results(job.tools.user_environment()));
  resident.keeps_standby = snapshot.makes_device_code() && device_passes_take_longest(job.plan) &&
                           !job.store.has_other_compiles();
  if (choice.is_a_guess) return TRY(snapshot.run(job, resident, source.main_file(), tail));
  resident.while_waiting = [&](double seconds) { warm.while_cold(choice.cut, seconds); };
  SnapshotProducts products = TRY(snapshot.run(job, resident, source.main_file(), tail));
  warm.after_cold(choice.cut, products);
  return static_cast<Products&&>(products);
}

Result<Products> run_in_snapshot(const StageJob& job) {
  const Stage& stage = job.stage;
  TRY(check_snapshots_are_on(job.settings));
  if (stage.inputs.size() != 1)
    return decline(because::source, "the input is already preprocessed");
  const Snapshot snapshot =
      TRY(Snapshot::describe(job, TRY(neutral_command(stage, job.tools.scratch().path()))));
  const std::string text = TRY(read_file(stage.inputs.front()));
  const Prefix source = TRY(Prefix::read(text));

  const Digest key = KeyBuilder("front end")
                         .add(snapshot.key(source))
                         .add(stage.module_id_end.empty() ? "" : "lasting id")
                         .key();
  Descriptor lock = TRY(job.store.lock(key, job.tools.cancellation()));
  auto products = job.cache.find(key);
  if (!products) {
    const std::vector<Digest> keys = cut_keys(snapshot.root(), source);
    WarmSnapshots warm(job, snapshot, source, keys);
    products = run_with_compiled_templates(job, snapshot, source, keys);
    if (!products) {
      job.findings.note("no compiled template", products.error());
      products = warm.run();
    }
    if (!products) {
      job.findings.note("no warm snapshot", products.error());
      products =
          run_tested(job, snapshot, [&] { return run_cold(job, snapshot, source, keys, warm); });
    }
  }
  if (!products) {
    if (products.error().is_rejection())
      TRY(rename_messages(stage, job.tools.user_environment(), products.error().diagnostics));
    return products;
  }
  if (stage.module_id_end.empty() && holds_process_id(true_module_id(*products)))
    products->dependencies.mark_unrepeatable(std::string(unrepeatable_module_id));
  // Only the back end can tell whether those results are nvcc's.
  const bool is_new =
      !products->from_store && !is_from_warm_snapshot(stage) && !HeldTemplates::are_lacking(stage);
  if (products->from_store) job.findings.reused("stage");
  TRY(write_bitcode(stage, *products));
  if (stage.module_id_stage) {
    if (const Stage* back_end = back_end_after(job))
      job.control.let_start(back_end - job.plan.stages.data());
    // Another compile may hold the lock of the stage that this one waits for.
    if (is_new) job.cache.save(key, *products);
    lock.close();
    TRY(job.control.finish_after(*stage.module_id_stage));
  }
  const Messages real_messages =
      TRY(write_with_real_names(stage, job.tools.user_environment(), *products));
  if (is_new && !stage.module_id_stage) {
    job.control.pass_early();
    job.cache.save(key, *products);
  }
  products->messages = real_messages;
  return products;
}

}  // namespace

const Way front_end_snapshot_way{"snapshot", run_in_snapshot, make_warm_snapshot};

}  // namespace cukiln
