// A whole compile through the shared store. What travels is the output of each costly stage, so
// that the quick ones can put this machine's paths around it. docs/shared-store.md has the rules.
#pragma once

#include "toolchain/nvcc_arguments.hpp"
#include "ways/shared/portable_plan.hpp"

namespace cukiln {

class SharedResult {
 public:
  // Does nothing where there is no shared store. `variety`: see make_plan_portable.
  SharedResult(const Means& means, const Plan& plan, const Digest& variety);

  // Leaves the plan's deliveries in place, and gives each stage's messages. A miss is noted.
  std::optional<std::vector<Messages>> fetch();
  // Call it when every stage has run.
  void offer(const std::vector<Messages>& by_stage);

 private:
  Result<> try_offer(const PortablePlan& portable, const std::vector<Messages>& by_stage);

  Means means_;
  const Plan& plan_;
  std::optional<PortablePlan> portable_;
};

}  // namespace cukiln
