#include "api/session.hpp"

#include "api/plan_steps.hpp"
#include "cache/hook_library.hpp"
#include "debug/command.hpp"

namespace cukiln {
namespace {

Result<Plan> observed_plan(Workspace& workspace, const CompileRequest& request,
                           const NvccArguments& arguments) {
  Environment extra;
  extra.set(nesting_variable, "1");
  const Words words = request.is_debug_build ? without_generic_pass(request.arguments, arguments)
                                             : request.arguments;
  Dependencies of_last_run;
  auto plan =
      ask_for_plan(request.nvcc, words, arguments, [&](const Words& command) -> Result<Finished> {
        ToolRun run = TRY(workspace.observe(command, extra));
        of_last_run = std::move(run.recording.dependencies);
        return std::move(run.finished);
      });
  workspace.depend_here_on(of_last_run);
  return plan;
}

}  // namespace

Result<std::unique_ptr<Session>> Session::open(const Environment& environment,
                                               const Settings& settings,
                                               const Cancellation& cancellation) {
  std::unique_ptr<Session> session(new Session(settings.store()));
  session->scratch_ = TRY(ScratchFolder::create(environment));
  session->hook_library_ = TRY(open_hook_library());
  AccelerationOptions options = settings.acceleration;
  options.snapshot_memory = snapshot_memory_limit(environment);
  if (options.cukiln_program.empty()) options.cukiln_program = own_program();
  session->workspace_ =
      std::make_unique<Workspace>(session->store_, environment, *session->scratch_,
                                  session->hook_library_, cancellation, options);
  return session;
}

Result<std::unique_ptr<Session>> Session::open(const CompileRequest& request,
                                               const Settings& settings,
                                               const NvccArguments& arguments,
                                               const Cancellation& cancellation, bool in_scratch) {
  Settings chosen = settings;
  // cicc can have none, and takes longest, so one of cudafe++ would only add a gigabyte.
  chosen.acceleration.uses_snapshots = !request.is_debug_build;
  auto session = TRY(open(request.environment, chosen, cancellation));
  Plan plan = TRY(observed_plan(*session->workspace_, request, arguments));
  if (in_scratch) TRY(confine_to(session->scratch_->path(), plan));
  if (in_scratch && request.is_debug_build) drop_device_code_text(plan);
  session->workspace_->use_plan(plan);
  return session;
}

Result<std::unique_ptr<Session>> open_or_explain(const CompileRequest& request,
                                                 const Settings& settings,
                                                 const NvccArguments& arguments,
                                                 const Cancellation& cancellation) {
  auto session = Session::open(request, settings, arguments, cancellation, true);
  if (session) return session;
  const Finished dryrun = TRY(run_captured(
      {dryrun_command(request.nvcc, request.arguments), request.environment}, cancellation));
  return fail("{}{}", session.error().message,
              dryrun.exit.succeeded() ? "" : fmt::format("\n{}", trim(dryrun.messages.err)));
}

}  // namespace cukiln
