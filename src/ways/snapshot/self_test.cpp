#include "ways/snapshot/self_test.hpp"

#include "kernels/cicc_halves.hpp"
#include "resident/residents.hpp"
#include "ways/snapshot/neutral_names.hpp"
#include "ways/tool_test.hpp"

namespace cukiln {
namespace {

// The prefix has internal names and the first external definition, so the module id is both made
// and used before the snapshot is taken. Only the main file's names are warned of if they are
// unused.
constexpr std::string_view probe_source = R"(# 0 "some folder/probe.cu"
# 1 "some folder/probe.cu"
# 1 "probe.h" 1
namespace { __attribute__((device)) int hidden; }
static __attribute__((device)) int helper(int x) { return x * hidden; }
__attribute__((global)) void early_kernel(int* p) { hidden = helper(*p); }
# 2 "some folder/probe.cu" 2
namespace { __attribute__((global)) void late_kernel(int* p) { *p = helper(*p); } }
static __attribute__((device)) int unused;
void* keep() { return (void*)late_kernel; }
)";

// The stage, with another source and the usual warnings.
Stage probe_stage(Stage stage) {
  for (std::size_t i = 1; i < stage.command.size(); ++i) {
    if (stage.command[i - 1] == "--orig_src_file_name") stage.command[i] = "some folder/probe.cu";
    if (stage.command[i - 1] == "--orig_src_path_name") stage.command[i] = "/some folder/probe.cu";
  }
  // The probe's warning must be seen, and must not be an error.
  Words& command = stage.command;
  for (auto word = command.begin(); word != command.end();) {
    const bool takes_value = word->starts_with("--diag_") && !contains(*word, "=");
    const bool is_about_warnings = word->starts_with("--diag_") ||
                                   is_one_of(*word, {"-w", "--no_warnings", "--promote_warnings"});
    word = is_about_warnings
               ? command.erase(word, std::min(word + (takes_value ? 2 : 1), command.end()))
               : word + 1;
  }
  return stage;
}

Result<Words> read_outputs_that_matter(const Stage& stage) {
  Words contents;
  const bool is_device = stage.kind == StageKind::device_front_end;
  for (const char* option :
       {"--module_id_file_name", is_device ? "--stub_file_name" : "--gen_c_file_name", "-o"}) {
    const std::string path = word_after(stage.command, option);
    const bool keeps_neutral_names = path.ends_with(".bc");
    if (has_word(stage.outputs, path) && !keeps_neutral_names)
      contents.push_back(TRY(read_file(path)));
  }
  return contents;
}

Result<Products> run_probe(const StageJob& job) {
  const std::string& scratch = job.tools.scratch().path();
  const Stage stage = probe_stage(job.stage);
  TRY(write_file(stage.inputs.front(), probe_source));
  if (stage.module_id_stage) TRY(write_file(stage.module_id_file(), "_0badf00d_8_probe_cu_early"));
  const ToolRun plain =
      TRY(job.tools.run(stage.command, stage.outputs,
                        {.is_speculative = true, .leftovers = by_products_of(stage.command)}));
  const Words expected = TRY(read_outputs_that_matter(stage));

  const Snapshot snapshot = TRY(Snapshot::describe(job, TRY(neutral_command(stage, scratch))));
  const Prefix source = TRY(Prefix::read(probe_source));
  const auto [head, tail] = source.last_cut();
  ResidentCompiler resident = snapshot.resident(job, snapshot.key(source), head);
  resident.is_needed = true;
  auto products = snapshot.run(job, resident, source.main_file(), tail);
  stop_resident(resident.address());
  if (!products) return tl::unexpected(products.error());
  TRY(write_bitcode(stage, *products));
  const Messages messages =
      TRY(write_with_real_names(stage, job.tools.user_environment(), *products));
  Products verdict{.dependencies = plain.recording.dependencies};
  if (TRY(read_outputs_that_matter(stage)) != expected ||
      messages.err != plain.finished.messages.err)
    verdict.messages.err = "its output differs";
  return verdict;
}

Digest self_test_key(const Stage& stage, const Snapshot& snapshot) {
  KeyBuilder key("snapshot self-test");
  key.add(snapshot.tool());
  for (const char* mode : {"--gen_module_id_file", "--gen_c_file_name", "-generate-line-info",
                           "--device-c", front_half_flag.data()})
    key.add(has_word(stage.command, mode) ? mode : "");
  return key.key();
}

}  // namespace

Result<Products> run_tested(const StageJob& job, const Snapshot& snapshot,
                            const std::function<Result<Products>()>& run) {
  const Digest key = self_test_key(job.stage, snapshot);
  if (const auto verdict = find_verdict(job, key)) return verdict->and_then(run);
  Result<Products> products;
  const auto compile = [&]() -> Result<> {
    products = run();
    return {};
  };
  TRY(job.control.run_tasks({{compile}, {[&] { return test_once(job, key, run_probe); }}}));
  return products;
}

}  // namespace cukiln
