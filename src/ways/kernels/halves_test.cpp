#include "ways/kernels/halves_test.hpp"

#include "formats/module_id.hpp"
#include "kernels/cicc_halves.hpp"
#include "ways/kernels/unit_compiler.hpp"
#include "ways/tool_test.hpp"

namespace cukiln {
namespace {

// Each flag of the back end changes its code. The second kernel has all that joining must number,
// and a call whose target only the first one knows.
constexpr std::string_view halves_probe = R"(# 1 "probe.cu"
extern "C" __attribute__((device)) __attribute__((device_builtin)) float sqrtf(float);
__attribute__((device)) __attribute__((noinline)) float first(const char* text) { return *text; }
__attribute__((device)) int target(const char* text) { return text[1]; }
__attribute__((global)) void probe(float* out, const float* in, int (**keep)(const char*)) {
  *keep = target;
  out[0] = in[0] * in[1] + in[2];
  out[1] = in[3] / in[4] + sqrtf(in[5]) + first(in[6] > 0 ? "one" : "two");
}
# 1 "probe.h" 1
inline __attribute__((device)) int at(int* values, int place) { return values[place]; }
# 8 "probe.cu" 2
__attribute__((global)) void second(int* p, int (*call)(const char*)) {
  __attribute__((shared)) int shared[8];
  int local[8];
  for (int i = 0; i < p[0]; ++i) shared[p[i]] = local[p[i]] = call("three");
  p[1] = at(local, p[2]) + shared[p[3]];
}
)";

Result<Digest> verdict_key(const Means& means, const Stage& stage) {
  if (stage.inputs.size() != 1)
    return decline(because::source, "the input is already preprocessed");
  const CiccHalves halves = TRY(CiccHalves::divide(stage.command, stage.inputs.front(), ""));
  KeyBuilder key("test of cicc's halves");
  key.add(TRY(program_identity(means, stage.command.front())));
  for (const Words* command : {&halves.front, &halves.back}) {
    for (const std::string& word : *command) {
      if (word.starts_with('-')) key.add(word);
    }
  }
  return key.key();
}

Result<Products> compare_with_halves(const StageJob& job) {
  const Stage& probe = job.stage;
  const Words& command = probe.command;
  const std::string& input = probe.inputs.front();
  const std::string id_file = probe.module_id_file();
  const std::string bitcode_file = input + ".bc";
  TRY(write_file(input, halves_probe));
  TRY(write_file(id_file, neutral_module_id()));
  const CiccHalves halves = TRY(CiccHalves::divide(command, input, bitcode_file));
  const ToolRun whole = TRY(job.tools.observe(command, {.is_speculative = true}));
  ToolRun front = TRY(job.tools.observe(halves.front, {.is_speculative = true}));
  TRY(take_front_status(front.finished, bitcode_file));
  Products verdict{.dependencies = whole.recording.dependencies};
  for (const ToolRun* run : {&whole, &std::as_const(front)}) {
    if (run->finished.exit.succeeded()) continue;
    const Error error = job.tools.failure_of("cicc", run->finished);
    if (!error.is_rejection()) return tl::unexpected(error);
    verdict.messages.err = error.message;
    return verdict;
  }
  const auto ptx = [&]() -> Result<std::string> {
    const std::string bitcode = TRY(read_file(bitcode_file));
    const auto module = TRY(ir::Module::read(bitcode, has_word(command, "-generate-line-info")));
    KernelUnits units = TRY(KernelUnits::find(module, [](std::string_view) { return true; }));
    return compile_units(job, halves.back, module, TRY(read_file(id_file)), units,
                         verdict.dependencies);
  }();
  if (!ptx && ptx.error().kind == Error::Kind::fault) return tl::unexpected(ptx.error());
  if (!ptx || *ptx != TRY(read_file(word_after(command, "-o"))))
    verdict.messages.err = ptx ? "its PTX differs" : ptx.error().message;
  return verdict;
}

}  // namespace

std::optional<Result<>> find_halves_verdict(const Means& means, const Stage& stage) {
  const auto key = verdict_key(means, stage);
  return key ? find_verdict(means, *key) : tl::unexpected(key.error());
}

Result<> test_halves(const StageJob& job) {
  return test_once(job, TRY(verdict_key(job, job.stage)), compare_with_halves);
}

}  // namespace cukiln
