// nvcc's plan with its stages divided into units that can run side by side, and be reused apart:
// cicc into its two halves, and the host compile from the fat binary.
#pragma once

#include <set>

#include "plan/runner.hpp"

namespace cukiln {

class DividedPlan {
 public:
  // `halved` are the stages of cicc to divide. With `lasting_ids`, a source that defines nothing
  // external gets the same module id each time, where that keeps every link right.
  DividedPlan(const Plan& whole, const std::set<std::size_t>& halved, bool lasting_ids);

  [[nodiscard]] const Plan& plan() const { return plan_; }
  // The stage of nvcc's plan that one of these is a part of.
  [[nodiscard]] std::size_t origin_of(const Stage& stage) const {
    return origins_[&stage - plan_.stages.data()];
  }
  // As if nvcc's own stages had run.
  [[nodiscard]] PlanRun undivided(PlanRun run) const;

 private:
  std::size_t add(Stage stage);
  void add_halves(Stage stage);
  void add_host_compile(Stage stage);

  Plan plan_;
  std::string id_end_;
  std::size_t origin_ = 0;
  std::vector<std::size_t> origins_;
  std::map<std::string, std::size_t> makers_;  // The last stage to write each file.
};

}  // namespace cukiln
