#include "ways/host_object.hpp"

#include "prefix/positions.hpp"
#include "remote/relocation.hpp"
#include "toolchain/gcc_arguments.hpp"
#include "toolchain/program_kind.hpp"
#include "ways/planned.hpp"

namespace cukiln {
namespace {

// All that fatbinary's C file says, but for the bytes and their number.
std::string wrapper_of(std::string_view text) {
  std::string wrapper;
  while (!text.empty()) {
    const std::string_view line = take_line(text);
    if (!starts_with_one_of(line, {"\".quad ", "extern const unsigned long long fatbinData["}))
      wrapper.append(line).push_back('\n');
  }
  return wrapper;
}

Result<std::string> with_fat_binary(const std::string& object, std::string_view empty,
                                    std::string_view real) {
  if (wrapper_of(empty) != wrapper_of(real))
    return decline(because::toolkit, "fatbinary wraps an empty fat binary in another way");
  return rewrite_object(TRY(read_file(object)), digest_of(embedded_fat_binary(empty)),
                        embedded_fat_binary(real),
                        [](std::string_view path) { return std::string(path); });
}

Result<Products> put_fat_binary_in(const StageJob& job) {
  const std::string& object = job.stage.outputs.front();
  const std::string& path = job.stage.inputs[1];
  const std::string& real = job.stage.inputs[2];
  const auto finished = with_fat_binary(object, TRY(read_file(path)), TRY(read_file(real)));
  if (std::rename(real.c_str(), path.c_str()) != 0) return fail_system("write", path);
  if (finished) return write_file(object, *finished).map([] { return Products{}; });
  job.findings.note("the host code was compiled again", finished.error());
  // The first compile has given the messages.
  const Stage& compile = job.plan.stages[job.stage.after.front()];
  return Products{.dependencies =
                      TRY(run_as_planned({job, job.plan, compile, job.control})).dependencies};
}

}  // namespace

bool can_start_before_stub(const StageJob& job) {
  const Stage& stage = job.stage;
  if (!stage.stub_stage || targets_this_machine(stage.command) ||
      kind_of_program(job.tools.environment().find_program(stage.command.front())) !=
          ProgramKind::watchable)
    return false;
  const std::string code = read_file(stage.inputs.front()).value_or("");
  return !job.store.seen_before(
      KeyBuilder("host code").add(digest_without_positions(code).value_or(digest_of(code))).key());
}

Result<Products> compile_before_stub(const StageJob& job) {
  const Stage& stage = job.stage;
  Environment gate;
  gate.set(hook::gated_variable,
           word_after(job.plan.stages[*stage.stub_stage].command, "--stub_file_name"));
  gate.set(hook::gate_variable, job.control.gate_of(*stage.stub_stage));
  auto products = run_as_planned(job, std::move(gate));
  TRY(job.control.continue_after(*stage.stub_stage));
  // A compiler that cannot be watched has not waited either, and may have read a part of the stub.
  if (!products || products->dependencies.unrepeatable()) return decline(because::not_applicable);
  return run_through_store(job, [&] { return std::move(products); });
}

LastStub::LastStub(const StageJob& job) : job_(job) {
  const Words& maker = job.plan.stages[job.stage.stub_stage.value()].command;
  path_ = word_after(maker, "--stub_file_name");
  key_ = KeyBuilder("last stub").add(job.tools.scratch().without_path(join(maker, "\n"))).key();
}

std::optional<std::string> LastStub::find() const {
  return host_ignores_positions(job_.stage.command) ? job_.store.get(key_) : std::nullopt;
}

bool LastStub::is_like(std::string_view guess) const {
  const auto code = [](std::string_view stub) {
    return digest_without_positions(with_temporaries_in_order(stub));
  };
  const auto real = read_file(path_);
  return real && code(guess) && code(guess) == code(*real);
}

void LastStub::save() const {
  if (const auto real = read_file(path_)) job_.store.put(key_, *real);
}

const Way empty_fat_binary_way{"planned run", [](const StageJob& job) -> Result<Products> {
                                 auto products = run_as_planned(job);
                                 if (!products)
                                   return decline(because::toolkit, "{}", products.error().message);
                                 products->messages = {};
                                 return products;
                               }};

const Way finished_object_way{"planned run", put_fat_binary_in};

}  // namespace cukiln
