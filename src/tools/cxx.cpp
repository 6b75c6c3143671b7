#include "tools/cxx.hpp"

#include "tools/nvcc_plan.hpp"
#include "ways/ways.hpp"

namespace cukiln {

Result<Digest> CxxTool::key() {
  compile_ = TRY(GccCompile::read(request_.arguments).map_error(as_decline(because::command)));
  if (real_path(compile_.source) == real_path(compile_.object))
    return decline(because::command, "the source is missing, or is the output too");
  return request_key(request_, settings_).key();
}

Result<Products> CxxTool::make(Workspace& workspace) {
  const std::string object = workspace.tools().scratch().path() + "/output.o";
  Plan plan;
  Stage& stage =
      plan.stages.emplace_back(Stage{StageKind::cxx_compile, compile_.flags, {}, {object}});
  stage.command.insert(stage.command.begin(), request_.program);
  stage.command.insert(stage.command.end(), {"-c", compile_.source, "-o", object});
  plan.deliveries = {{object, compile_.object}};
  if (!compile_.dependency_flag.empty()) {
    const std::string& rule = stage.outputs.emplace_back(object + ".d");
    stage.command.insert(stage.command.end(),
                         {compile_.dependency_flag, "-MF", rule, "-MQ", compile_.target});
    plan.deliveries.push_back({rule, compile_.dependency_file});
  }
  TRY(write_file(object, ""));  // Shows whether a failure removes it.
  const PlanRun run = TRY(run_plan(plan, workspace.slots, workspace.cancellation,
                                   [&](const Stage& one, StageControl& control) {
                                     return run_stage({workspace.means(), plan, one, control});
                                   }));
  if (!run.rejection)
    return Products{.files = TRY(read_deliveries(plan)), .messages = run.messages.front()};
  if (!path_exists(object)) std::remove(compile_.object.c_str());
  if (const auto rule = read_produced_file(object + ".d", compile_.dependency_file))
    TRY(publish_outputs({*rule}));
  return tl::unexpected(*run.rejection);
}

}  // namespace cukiln
