#include "ways/kernels/assemble.hpp"

#include "formats/cubin.hpp"
#include "ways/planned.hpp"

namespace cukiln {
namespace {

constexpr std::size_t least_ptx_for_threads = std::size_t{64} << 10U;
constexpr std::uint64_t assembly_thread_memory = std::uint64_t{256} << 20U;

Result<Products> assemble_on_threads(const StageJob& job) {
  const Words& command = job.stage.command;
  if (job.stage.inputs.size() != 1 || job.stage.outputs.size() != 1 ||
      std::any_of(command.begin(), command.end(), [](const std::string& flag) {
        return is_one_of(flag, {"-g", "-c", "--compile-only", "--device-debug"}) ||
               contains(flag, "split-compile") || contains(flag, "options-file") ||
               flag.starts_with("-optf");
      }))
    return decline(because::not_applicable);
  const std::string ptx = TRY(read_file(job.stage.inputs.front()));
  unsigned kernels = 0;
  for (std::size_t at = 0; (at = find_text(ptx, ".entry ", at)) != std::string::npos; ++at)
    ++kernels;
  if (kernels < 2 || ptx.size() < least_ptx_for_threads) return decline(because::not_applicable);
  const unsigned threads = 1 + job.control.borrow_slots(kernels - 1, assembly_thread_memory);
  if (threads == 1) return decline(because::not_applicable);

  Words threaded = command;
  threaded.push_back(fmt::format("-split-compile={}", threads));
  auto run = job.tools.run(threaded, job.stage.outputs);
  // Threads give their warnings and errors in any order.
  const std::string& said = run ? run->finished.messages.err : run.error().diagnostics.err;
  if (run ? contains(said, "warning") || contains(said, "(C7") : run.error().is_rejection())
    return decline(because::messages, "it has warnings or errors");
  Products products = TRY(std::move(run)).products();
  const std::string& path = job.stage.outputs.front();
  TRY(write_file(path, TRY(without_recorded_option(TRY(read_file(path)),
                                                   fmt::format("-split-compile {} ", threads)))));
  return products;
}

}  // namespace

const Way parallel_assembly_way{"threads", [](const StageJob& job) {
                                  return run_through_store(
                                      job, [&] { return assemble_on_threads(job); });
                                }};

}  // namespace cukiln
