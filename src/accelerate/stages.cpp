#include "accelerate/stages.hpp"

#include "accelerate/cached_stage.hpp"
#include "accelerate/front_end.hpp"
#include "accelerate/shared/portable_plan.hpp"
#include "accelerate/snapshot/host_header.hpp"
#include "accelerate/snapshot/preprocessor.hpp"
#include "plan/dependency_file.hpp"

namespace cukiln {
namespace {

// For a faster way that may decline: its reason is noted, and the planned way is taken.
Result<Products> or_as_planned(Workspace& workspace, const Stage& stage, Result<Products> faster) {
  if (faster) return faster;
  if (!faster.error().message.empty()) workspace.note(faster.error().message);
  return run_as_planned(workspace, stage);
}

Result<Products> run_stage(Workspace& workspace, const NvccArguments& arguments, const Stage& stage,
                           StageControl& control) {
  if (stage.kind == StageKind::dependency_file)
    return write_dependency_file(arguments, stage).map([] { return Products{}; });
  if (arguments.keeps_intermediates()) {
    workspace.note("--keep asks for nvcc's own intermediate files, so nothing is reused");
    return run_behind_gate(workspace, stage, control);
  }
  switch (stage.kind) {
    case StageKind::preprocess:
      return run_preprocessor(workspace, stage, control);
    case StageKind::host_front_end: {
      Products products = TRY(run_front_end(workspace, stage, control));
      if (!products.from_store) prepare_host_header(workspace, stage, control);
      return products;
    }
    case StageKind::device_front_end:
      return run_front_end(workspace, stage, control);
    case StageKind::host_compile:
      return run_through_store(workspace, stage, [&] {
        return or_as_planned(workspace, stage, compile_with_host_header(workspace, stage));
      });
    case StageKind::assemble:
    case StageKind::device_link:
      return run_through_store(workspace, stage, [&] { return run_as_planned(workspace, stage); });
    default:  // As quick to run as to store.
      return run_as_planned(workspace, stage);
  }
}

}  // namespace

Result<Messages> run_accelerated(Workspace& workspace, const NvccArguments& arguments,
                                 const Stage& stage, StageControl& control) {
  Products products = TRY(run_stage(workspace, arguments, stage, control));
  if (belongs_to_link(workspace.plan(), stage)) {
    workspace.depend_here_on(products.dependencies);
  } else {
    workspace.depend_on(products.dependencies);
  }
  return std::move(products.messages);
}

}  // namespace cukiln
