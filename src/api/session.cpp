#include "api/session.hpp"

#include "api/plan_steps.hpp"
#include "cache/hook_library.hpp"
#include "debug/command.hpp"

namespace cukiln {
namespace {

Result<Plan> ask_for_plan(Workspace& workspace, const CompileRequest& request,
                          const NvccArguments& arguments) {
  Environment extra;
  extra.set(nesting_variable, "1");
  const Words words = request.is_debug_build ? without_generic_pass(request.arguments, arguments)
                                             : request.arguments;
  ToolRun run = TRY(workspace.observe(dryrun_command(request.nvcc, words), extra));
  // CUDA 12.8 cannot make a dry run with --threads, which changes no stage.
  if (!run.finished.exit.succeeded() && arguments.has("threads"))
    run = TRY(workspace.observe(
        dryrun_command(request.nvcc, without_options(words, arguments, {"threads"})), extra));
  workspace.depend_on(run.recording.dependencies);
  return plan_from_dryrun(run.finished);
}

}  // namespace

Result<std::unique_ptr<Session>> Session::open(const CompileRequest& request,
                                               const Settings& settings,
                                               const NvccArguments& arguments,
                                               const Cancellation& cancellation, bool in_scratch) {
  std::unique_ptr<Session> session(new Session(settings.store()));
  session->scratch_ = TRY(ScratchFolder::create(request.environment));
  session->hook_library_ = TRY(open_hook_library());
  AccelerationOptions options = settings.acceleration;
  options.snapshot_memory = snapshot_memory_limit(request.environment);
  options.cukiln_program = own_program();
  session->workspace_ =
      std::make_unique<Workspace>(session->store_, request.environment, *session->scratch_,
                                  session->hook_library_, cancellation, options);
  Plan plan = TRY(ask_for_plan(*session->workspace_, request, arguments));
  if (in_scratch) TRY(confine_to(session->scratch_->path(), plan));
  if (in_scratch && request.is_debug_build) drop_device_code_text(plan);
  session->workspace_->use_plan(plan);
  return session;
}

}  // namespace cukiln
