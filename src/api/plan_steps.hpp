// The steps around a plan that an accelerated compile and a profiled one share.
#pragma once

#include "api/settings.hpp"
#include "cache/result_cache.hpp"
#include "plan/plan.hpp"
#include "toolchain/nvcc_arguments.hpp"

namespace cukiln {

// Fails, with the reason, for a command that is left to nvcc.
Result<> check_can_be_planned(const NvccArguments& arguments);

Words dryrun_command(const std::string& nvcc, const Words& arguments);
// `words` are nvcc's arguments, and `arguments` what they come to.
Result<Plan> ask_for_plan(const std::string& nvcc, const Words& words,
                          const NvccArguments& arguments,
                          const std::function<Result<Finished>(const Words& command)>& run);

// What nvcc would print for the first stages of the plan, or for all.
Messages in_nvcc_order(const Plan& plan, const std::vector<Messages>& by_stage, bool verbose);

// One result through the store, which is prepared and trimmed on a miss. With no store, or one that
// cannot be written, it is made each time.
Result<Products> find_or_make(const Digest& key, const Environment& environment,
                              const Settings& settings, const Cancellation& cancellation,
                              const std::function<Result<Products>()>& make);

Result<std::vector<ProducedFile>> read_deliveries(const Plan& plan);
Result<> deliver(const std::vector<ProducedFile>& files);

}  // namespace cukiln
