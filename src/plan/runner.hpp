// Runs a plan's stages side by side. What running a stage means is the caller's choice.
#pragma once

#include <functional>
#include <vector>

#include "base/process.hpp"
#include "plan/job_slots.hpp"
#include "plan/plan.hpp"

namespace cukiln {

// A running stage's view of the others.
class StageControl {
 public:
  virtual ~StageControl() = default;

  // Gives up this stage's job slot for good, and waits until the stage `index` has passed.
  virtual Result<> finish_after(std::size_t index) = 0;
  // Declares this stage's outputs complete, so that later stages start. A failure after that still
  // fails the plan. Any thread may call it.
  virtual void pass_early() = 0;
  // Declares this stage passed, and returns when a slot is free that no other stage wants. For work
  // that only later compiles gain from. The stage must not fail afterwards.
  virtual Result<> pass_and_wait_for_idle_slot() = 0;
  // A file that stays locked until the stage `index` has passed, for a tool to wait on.
  [[nodiscard]] virtual std::string gate_of(std::size_t index) const = 0;
};

using StageFunction = std::function<Result<Messages>(const Stage&, StageControl&)>;

// Gives each stage's messages, in the plan's order. The first failure cancels the rest.
Result<std::vector<Messages>> run_plan(const Plan& plan, JobSlots& slots,
                                       Cancellation& cancellation, const StageFunction& run_stage);

}  // namespace cukiln
