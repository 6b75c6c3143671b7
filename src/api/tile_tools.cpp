#include "api/tile_tools.hpp"

#include <sys/stat.h>

#include "api/plan_steps.hpp"
#include "api/session.hpp"
#include "tile/tileiras.hpp"

namespace cukiln {
namespace {

Result<Products> run_tileiras(const TileJob& job, const Environment& environment,
                              const Settings& settings, const Cancellation& cancellation) {
  const auto session = TRY(Session::open(environment, settings, cancellation));
  const std::string stem = session->workspace().scratch.path() + "/kernel.";
  TRY(write_file(stem + "tilebc", job.bytecode));
  Words command{job.tileiras, stem + "tilebc", "-o", stem + "cubin"};
  command.insert(command.end(), job.flags.begin(), job.flags.end());
  if (job.wants_remarks) command.push_back("--remarks-output-file=" + stem + "remarks");
  Environment extra;
  extra.set(nesting_variable, "1");
  ToolRun run = TRY(session->workspace().observe(command, extra));
  if (!run.finished.exit.succeeded())
    return tl::unexpected(tile_tool_error(job.tileiras, run.finished, job.bytecode, environment));
  Products products{{TRY(read_produced_file(stem + "cubin", "cubin"))},
                    std::move(run.finished.messages),
                    run.finished.exit.cpu_seconds,
                    std::move(run.recording.dependencies)};
  if (path_exists(stem + "remarks"))
    products.files.push_back(TRY(read_produced_file(stem + "remarks", "remarks")));
  const Words& writes = run.recording.foreign_writes;
  if (std::any_of(writes.begin(), writes.end(), path_exists))
    products.dependencies.mark_unrepeatable("tileiras wrote another file");
  return products;
}

Result<CompileReport> try_standing_in(const CompileRequest& request, const Settings& settings,
                                      const Cancellation& cancellation) {
  if (settings.disabled) return fail("CUKILN_DISABLE is set");
  if (request.environment.find(nesting_variable))
    return fail("cukiln was called from inside a compile");
  const TileirasCommand command = TRY(TileirasCommand::read(request.arguments));
  struct stat status {};
  if (stat(command.input.c_str(), &status) != 0 || !S_ISREG(status.st_mode))
    return fail("the input is not a regular file");
  const std::string bytecode = TRY(read_file(command.input));
  Products products =
      TRY(assemble_tile({request.nvcc, command.flags, bytecode, !command.remarks.empty()},
                        request.environment, settings, cancellation));
  for (ProducedFile& file : products.files)
    file.name = file.name == "cubin" ? command.output : command.remarks;
  TRY(deliver(products.files));
  return CompileReport{.outcome = products.from_store ? Outcome::hit : Outcome::compiled,
                       .messages = std::move(products.messages)};
}

}  // namespace

Result<Products> assemble_tile(const TileJob& job, const Environment& environment,
                               const Settings& settings, const Cancellation& cancellation) {
  KeyBuilder key("tileiras");
  key.add(absolute_path(job.tileiras))
      .add(job.flags)
      .add(digest_of(job.bytecode))
      .add(job.wants_remarks ? "remarks" : "");
  add_ambient_variables(environment, key);
  return find_or_make(key.key(), environment, settings, cancellation,
                      [&] { return run_tileiras(job, environment, settings, cancellation); });
}

CompileReport stand_in_for_tileiras(const CompileRequest& request, const Settings& settings,
                                    const Cancellation& cancellation) {
  auto report = try_standing_in(request, settings, cancellation);
  return report ? std::move(*report)
                : CompileReport{.reason = split(report.error().message, '\n').front()};
}

Result<std::string> tile_text(std::string_view bytecode, const Environment& environment,
                              bool with_locations) {
  TRY(read_tile_version(bytecode));
  const Descriptor input = TRY(make_memory_file(bytecode));
  Words command{TRY(find_disassembler(environment)), input.shared_path()};
  if (with_locations) command.emplace_back("--print-debug-info");
  Finished run = TRY(run_captured({command, environment}, Cancellation()));
  if (!run.exit.succeeded())
    return tl::unexpected(tile_tool_error(command.front(), run, bytecode, environment));
  return std::move(run.messages.out);
}

}  // namespace cukiln
