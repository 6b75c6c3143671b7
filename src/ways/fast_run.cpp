#include "ways/fast_run.hpp"

#include "ways/divided_plan.hpp"
#include "ways/kernels/halves_test.hpp"
#include "ways/ways.hpp"

namespace cukiln {
namespace {

// The preprocessors, and beside them the tests of cicc's halves that are due.
class Preparation {
 public:
  Preparation(const Plan& plan, Workspace& workspace)
      : plan_(plan), workspace_(workspace), results_(plan.stages.size()) {}

  // A rejection waits for its turn: under nvcc, an earlier stage's would have come first.
  Result<> run() {
    const Settings& settings = workspace_.settings;
    Plan part;
    std::vector<std::size_t> origins;
    for (const StageKind kind : {StageKind::preprocess, StageKind::device_front_end}) {
      if (kind == StageKind::device_front_end && settings.exact && !settings.kernels) break;
      for (std::size_t index = 0; index < plan_.stages.size(); ++index) {
        if (plan_.stages[index].kind != kind) continue;
        const auto verdict = kind == StageKind::preprocess
                                 ? std::nullopt
                                 : find_halves_verdict(workspace_.means(), plan_.stages[index]);
        if (verdict) {
          results_[index] = verdict->map([] { return Messages{}; });
        } else {
          part.stages.push_back({.kind = StageKind::preprocess});
          origins.push_back(index);
        }
      }
    }
    TRY(run_plan(part, workspace_.slots, workspace_.cancellation,
                 [&](const Stage& stage, StageControl& control) {
                   return run_one(origins[&stage - part.stages.data()], control);
                 }));
    return {};
  }

  [[nodiscard]] const Result<Messages>& result_of(std::size_t index) const {
    return results_[index].value();
  }

  [[nodiscard]] bool has_preprocessed() const {
    for (std::size_t index = 0; index < results_.size(); ++index) {
      if (plan_.stages[index].kind == StageKind::preprocess && !result_of(index)) return false;
    }
    return true;
  }

  [[nodiscard]] std::set<std::size_t> stages_to_halve() const {
    std::set<std::size_t> stages;
    for (std::size_t index = 0; index < results_.size(); ++index) {
      if (plan_.stages[index].kind != StageKind::device_front_end || !results_[index]) continue;
      if (result_of(index)) {
        stages.insert(index);
      } else {
        workspace_.findings.note("no reuse of kernels", result_of(index).error());
      }
    }
    return stages;
  }

 private:
  Result<Messages> run_one(std::size_t index, StageControl& control) {
    const StageJob job{workspace_.means(), plan_, plan_.stages[index], control};
    if (job.stage.kind != StageKind::preprocess) {
      results_[index] = test_halves(job).map([] { return Messages{}; });
    } else if (const auto& result = results_[index].emplace(run_stage(job));
               !result && !result.error().is_rejection()) {
      return result;
    }
    return Messages{};
  }

  const Plan& plan_;
  Workspace& workspace_;
  std::vector<std::optional<Result<Messages>>> results_;
};

}  // namespace

Result<FastRun> run_fast(const Plan& plan, Workspace& workspace, EarlierResult* earlier) {
  Preparation preparation(plan, workspace);
  TRY(preparation.run());
  if (earlier != nullptr && preparation.has_preprocessed()) {
    if (auto messages = earlier->find_by_code()) {
      for (std::size_t index = 0; index < plan.stages.size(); ++index) {
        if (plan.stages[index].kind == StageKind::preprocess)
          (*messages)[index] = *preparation.result_of(index);
      }
      return FastRun{{std::move(*messages), {}}, true};
    }
  }
  // What is verified needs an id as long as nvcc's own.
  const DividedPlan divided(plan, preparation.stages_to_halve(), !workspace.settings.verify);
  PlanRun run =
      TRY(run_plan(divided.plan(), workspace.slots, workspace.cancellation,
                   [&](const Stage& stage, StageControl& control) {
                     return stage.kind == StageKind::preprocess
                                ? preparation.result_of(divided.origin_of(stage))
                                : run_stage({workspace.means(), divided.plan(), stage, control});
                   }));
  return FastRun{divided.undivided(std::move(run))};
}

}  // namespace cukiln
