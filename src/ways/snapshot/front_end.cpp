#include "ways/snapshot/front_end.hpp"

#include "formats/module_id.hpp"
#include "ways/snapshot/neutral_names.hpp"
#include "ways/snapshot/self_test.hpp"

namespace cukiln {
namespace {

// The first time that a store meets a front end, the self-test runs beside the compile.
Result<Products> run_tested(const StageJob& job, const Snapshot& snapshot, const Prefix& source) {
  const SelfTest test(job, snapshot);
  if (const auto verdict = test.find_verdict())
    return verdict->and_then([&] { return snapshot.run(job, source); });
  Result<Products> products;
  const auto compile = [&]() -> Result<> {
    products = snapshot.run(job, source);
    return {};
  };
  TRY(job.control.run_tasks({{compile}, {[&] { return test.run(); }}}));
  return products;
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
  if (!products) products = run_tested(job, snapshot, source);
  if (!products) {
    if (products.error().is_rejection())
      TRY(rename_messages(stage, job.tools.user_environment(), products.error().diagnostics));
    return products;
  }
  if (stage.module_id_end.empty() &&
      holds_process_id(products->content_of(hook::neutral_module_id)))
    products->dependencies.mark_unrepeatable(std::string(unrepeatable_module_id));
  if (products->from_store) job.findings.reused("stage");
  if (stage.module_id_stage) {
    // Another compile may hold the lock of the stage that this one waits for.
    if (!products->from_store) job.cache.save(key, *products);
    lock.close();
    TRY(job.control.finish_after(*stage.module_id_stage));
  }
  const Messages real_messages =
      TRY(write_with_real_names(stage, job.tools.user_environment(), *products));
  if (!products->from_store && !stage.module_id_stage) {
    job.control.pass_early();
    job.cache.save(key, *products);
  }
  products->messages = real_messages;
  return products;
}

}  // namespace

const Way front_end_snapshot_way{"snapshot", run_in_snapshot};

}  // namespace cukiln
