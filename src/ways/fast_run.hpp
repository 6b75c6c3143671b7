#pragma once

#include "plan/runner.hpp"
#include "ways/earlier_result.hpp"

namespace cukiln {

struct FastRun {
  PlanRun run;  // By the stages of nvcc's plan.
  bool is_from_store = false;
};

// Runs the preprocessors, and unless `earlier` then knows the code, the divided plan.
Result<FastRun> run_fast(const Plan& plan, Workspace& workspace, EarlierResult* earlier);

}  // namespace cukiln
