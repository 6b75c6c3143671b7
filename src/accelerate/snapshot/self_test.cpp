#include "accelerate/snapshot/self_test.hpp"

#include "accelerate/cached_stage.hpp"
#include "accelerate/snapshot/neutral_names.hpp"
#include "formats/preprocessed.hpp"

namespace cukiln {
namespace {

// The prefix has internal names and the first external definition, so the module id is both made
// and used before the snapshot is taken.
constexpr std::string_view probe_source = R"(# 0 "some folder/probe.cu"
# 1 "some folder/probe.cu"
# 1 "probe.h" 1
namespace { __attribute__((device)) int hidden; }
static __attribute__((device)) int helper(int x) { return x * hidden; }
__attribute__((global)) void early_kernel(int* p) { hidden = helper(*p); }
# 2 "some folder/probe.cu" 2
namespace { __attribute__((global)) void late_kernel(int* p) { *p = helper(*p); } }
void* keep() { return (void*)late_kernel; }
)";

// The stage, with every file in `folder` and another source.
Stage probe_stage(Stage stage, const std::string& scratch, const std::string& folder) {
  for (Words* words : {&stage.command, &stage.inputs, &stage.outputs}) {
    for (std::string& word : *words) word = replace_all(word, scratch, folder);
  }
  for (std::size_t i = 1; i < stage.command.size(); ++i) {
    if (stage.command[i - 1] == "--orig_src_file_name") stage.command[i] = "some folder/probe.cu";
    if (stage.command[i - 1] == "--orig_src_path_name") stage.command[i] = "/some folder/probe.cu";
  }
  return stage;
}

Result<Words> read_outputs_that_matter(const Stage& stage) {
  Words contents;
  const bool is_device = stage.kind == StageKind::device_front_end;
  for (const char* option :
       {"--module_id_file_name", is_device ? "--stub_file_name" : "--gen_c_file_name", "-o"}) {
    const std::string path = word_after(stage.command, option);
    if (has_word(stage.outputs, path)) contents.push_back(TRY(read_file(path)));
  }
  return contents;
}

// An error is trouble of the moment; a result lasts. It has a message if snapshots do not work.
Result<Products> run_probe(Workspace& workspace, const Stage& real, const Snapshot& real_snapshot) {
  const Stage stage =
      probe_stage(real, workspace.scratch.path(), TRY(workspace.scratch.make_subfolder()));
  TRY(write_file(stage.inputs.front(), probe_source));
  if (stage.module_id_stage) {
    TRY(write_file(stage.module_id_file(), "_0badf00d_8_probe_cu_early"));
  }
  Products verdict{.dependencies = TRY(run_as_planned(workspace, stage)).dependencies};
  const Words expected = TRY(read_outputs_that_matter(stage));

  const SplitSource source = TRY(split_preprocessed(probe_source));
  const Snapshot snapshot =
      TRY(Snapshot::describe(workspace, real_snapshot.command(), source.prefix));
  auto products = snapshot.run(workspace, source.tail);
  snapshot.stop(workspace.store);
  if (!products) return products;
  TRY(write_with_real_names(stage, workspace.environment, *products));
  if (TRY(read_outputs_that_matter(stage)) != expected) verdict.messages.err = "its output differs";
  return verdict;
}

}  // namespace

Result<> check_snapshots_work(Workspace& workspace, const Stage& stage, const Snapshot& snapshot) {
  if (workspace.options.snapshot_memory == 0) return fail("CUKILN_SNAPSHOT_MEMORY is 0");
  KeyBuilder key("snapshot self-test");
  key.add(snapshot.tool());
  for (const char* mode :
       {"--gen_module_id_file", "--gen_c_file_name", "-generate-line-info", "--device-c"}) {
    key.add(has_word(stage.command, mode) ? mode : "");
  }
  const auto verdict = workspace.cache.find_or_make(
      key.key(), workspace.cancellation, [&] { return run_probe(workspace, stage, snapshot); });
  if (verdict && verdict->messages.empty()) return {};
  return fail("the self-test failed: {}",
              verdict ? verdict->messages.err : verdict.error().message);
}

}  // namespace cukiln
