#include "api/cxx_compile.hpp"

#include "accelerate/snapshot/source_header.hpp"
#include "api/plan_steps.hpp"
#include "api/session.hpp"

namespace cukiln {
namespace {

Result<Products> compile_whole_source(const Workspace& workspace, const std::string& compiler,
                                      const GccCompile& compile) {
  const std::string object = workspace.scratch.path() + "/whole.o";
  const std::string rule = object + ".d";
  Words command{compiler};
  command.insert(command.end(), compile.flags.begin(), compile.flags.end());
  command.insert(command.end(), {"-c", compile.source, "-o", object});
  if (!compile.dependency_flag.empty())
    command.insert(command.end(), {compile.dependency_flag, "-MF", rule, "-MQ", compile.object});
  ToolRun run = TRY(workspace.run(command, {object, rule}, {}, true));
  Products products{.files = {TRY(read_produced_file(object, compile.object))},
                    .messages = std::move(run.finished.messages),
                    .dependencies = std::move(run.recording.dependencies)};
  if (!compile.dependency_flag.empty())
    products.files.push_back(TRY(read_produced_file(rule, compile.dependency_file)));
  return products;
}

}  // namespace

Result<CompileReport> stand_in_for_cxx(const CompileRequest& request, const Settings& settings,
                                       const Cancellation& cancellation) {
  const GccCompile compile = TRY(GccCompile::read(request.arguments));
  if (real_path(compile.source) == real_path(compile.object))
    return fail("the source is missing, or is the output too");
  CompileReport report;
  const auto make = [&]() -> Result<Products> {
    Environment nested = request.environment;
    nested.set(nesting_variable, "1");
    const auto session = TRY(Session::open(nested, settings, cancellation));
    Workspace& workspace = session->workspace();
    auto products = compile_with_source_header(workspace, request.nvcc, compile);
    if (!products && !products.error().message.empty())
      workspace.note("no precompiled header: " + products.error().message);
    if (!products) products = compile_whole_source(workspace, request.nvcc, compile);
    Findings findings = workspace.findings();
    report.reused = std::move(findings.reused);
    report.notes = std::move(findings.notes);
    return products;
  };
  Products products = TRY(find_or_make(request_key(request, settings), request.environment,
                                       settings, cancellation, make));
  TRY(deliver(products.files));
  report.outcome = products.from_store ? Outcome::hit : Outcome::compiled;
  report.reason = products.from_store ? "" : "the command or a file that it reads is new";
  report.messages = std::move(products.messages);
  return report;
}

}  // namespace cukiln
