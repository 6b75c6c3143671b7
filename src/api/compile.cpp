#include "api/compile.hpp"

#include "accelerate/shared/shared_result.hpp"
#include "accelerate/stages.hpp"
#include "accelerate/verify.hpp"
#include "api/debug_stages.hpp"
#include "api/miss_reason.hpp"
#include "api/plan_steps.hpp"
#include "api/session.hpp"

namespace cukiln {
namespace {

Result<CompileReport> serve(Products products) {
  TRY(deliver(products.files));
  return CompileReport{.outcome = Outcome::hit,
                       .messages = std::move(products.messages),
                       .dependencies = std::move(products.dependencies)};
}

// With --keep the stages write in the user's folders. What a failed run has added there goes away.
Result<std::vector<Messages>> run_stages(const Plan& plan, JobSlots& slots,
                                         Cancellation& cancellation, Workspace& workspace,
                                         const NvccArguments& arguments,
                                         const CompileRequest& request,
                                         const DebugOptions& debug_options) {
  DebugStages debug_stages(workspace, arguments, debug_options);
  Words new_files;
  for (const Stage& stage : plan.stages) {
    std::copy_if(stage.outputs.begin(), stage.outputs.end(), std::back_inserter(new_files),
                 [](const std::string& path) { return !path_exists(path); });
  }
  auto messages =
      run_plan(plan, slots, cancellation, [&](const Stage& stage, StageControl& control) {
        const auto run = [&] {
          return request.is_debug_build ? debug_stages.run(stage, control)
                                        : run_accelerated(workspace, arguments, stage, control);
        };
        return request.around_stage ? request.around_stage(stage, run) : run();
      });
  for (const std::string& path : messages ? Words{} : new_files) std::remove(path.c_str());
  return messages;
}

Result<CompileReport> build(const CompileRequest& request, const Settings& settings,
                            const NvccArguments& arguments, JobSlots& slots,
                            Cancellation& cancellation) {
  const auto session = TRY(
      Session::open(request, settings, arguments, cancellation, !arguments.keeps_intermediates()));
  Workspace& workspace = session->workspace();
  const Plan& plan = session->plan();
  KeyBuilder variety("variety");
  if (request.is_debug_build) settings.debug.add_to(variety.add("debug build"));
  SharedResult shared(workspace, arguments, variety.key());
  const auto fetched = settings.verify ? std::nullopt : shared.fetch();
  const std::vector<Messages> by_stage = fetched
                                             ? *fetched
                                             : TRY(run_stages(plan, slots, cancellation, workspace,
                                                              arguments, request, settings.debug));
  Products products;
  products.messages = in_nvcc_order(plan, by_stage, arguments.has("verbose"));
  products.files = TRY(read_deliveries(plan));
  const Words verdict = settings.verify && !request.is_debug_build
                            ? verify_against_nvcc(workspace, request.nvcc, arguments, plan)
                            : Words{};
  TRY(cancellation.check());
  TRY(deliver(products.files));
  if (!fetched) shared.offer(by_stage);

  Findings findings = workspace.findings();
  products.dependencies = std::move(findings.dependencies);
  if (arguments.value("gpu-architecture") == "native") {
    products.dependencies.mark_unrepeatable("-arch=native depends on this machine's GPU");
  }
  if (!arguments.keeps_intermediates() && request.stores_whole_result) {
    const auto saved = workspace.cache.save(request_key(request, settings), products);
    if (!saved) findings.notes.push_back("not stored: " + saved.error().message);
  }
  for (const std::string& line : verdict) {
    findings.notes.push_back("verify: " + line);
    products.messages.err += fmt::format("cukiln: verify: {}\n", line);
  }
  return CompileReport{fetched ? Outcome::hit : Outcome::compiled,
                       "",
                       std::move(findings.reused),
                       std::move(findings.notes),
                       std::move(products.messages),
                       std::move(products.dependencies)};
}

Result<CompileReport> try_compile(const CompileRequest& request, const Settings& settings,
                                  Cancellation& cancellation) {
  if (settings.disabled) return fail("CUKILN_DISABLE is set");
  if (request.environment.find(nesting_variable))
    return fail("cukiln was called from inside a compile");
  TRY(check_store_is_named(settings.store_folder));
  const Store store = settings.store();
  const ResultCache cache(store, request.environment);
  const Digest key = request_key(request, settings);
  const auto look_up = [&] {
    return settings.verify ? fail("CUKILN_VERIFY is set") : cache.find(key);
  };
  if (auto found = look_up()) return serve(std::move(*found));

  JobSlots slots(request.environment, store.folder() + "/processors",
                 job_limit(request.environment));
  const NvccArguments arguments = TRY(NvccArguments::read(request.arguments, request.environment));
  TRY(check_can_be_planned(arguments));
  const auto writable = store.prepare();
  const Descriptor lock = TRY(store.lock(key, cancellation));
  auto found = look_up();
  if (found) return serve(std::move(*found));

  const std::string difference = explain_new_request(store, request, settings, arguments);
  CompileReport report = TRY(build(request, settings, arguments, slots, cancellation));
  if (report.outcome == Outcome::compiled)
    report.reason = found.error().message.empty() ? difference : found.error().message;
  if (!writable) report.notes.insert(report.notes.begin(), writable.error().message);
  store.trim(settings.acceleration.cukiln_program);
  return report;
}

}  // namespace

Digest request_key(const CompileRequest& request, const Settings& settings) {
  KeyBuilder key("whole compile");
  key.add(request.nvcc).add(request.arguments).add(current_folder());
  add_ambient_variables(request.environment, key);
  for (const char* name : {"PATH", "PWD", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}) {
    key.add(variable_digest(request.environment, name));
  }
  key.add(settings.acceleration.exact ? "exact" : "")
      .add(settings.acceleration.to_terminal ? "terminal" : "");
  if (request.is_debug_build) settings.debug.add_to(key.add("debug build"));
  return key.key();
}

CompileReport compile(const CompileRequest& request, const Settings& settings,
                      Cancellation& cancellation) {
  try {
    auto report = try_compile(request, settings, cancellation);
    return report ? std::move(*report) : CompileReport{.reason = report.error().message};
  } catch (const std::exception& error) {
    return {.reason = error.what()};
  }
}

}  // namespace cukiln
