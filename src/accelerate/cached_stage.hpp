// A stage's command run as it stands, and any stage run through the store.
#pragma once

#include <functional>

#include "accelerate/workspace.hpp"
#include "plan/runner.hpp"

namespace cukiln {

// Leaves the outputs in place, and lists no files.
Result<Products> run_as_planned(const Workspace& workspace, const Stage& stage,
                                const Environment& extra = {});

// Takes the outputs from the store, or has `run` make them in place and stores them.
Result<Products> run_through_store(Workspace& workspace, const Stage& stage,
                                   const std::function<Result<Products>()>& run);
// The same for a stage that starts before its module id exists. That is checked, not in the key.
Result<Products> run_gated_through_store(Workspace& workspace, const Stage& stage,
                                         StageControl& control,
                                         const std::function<Result<Products>()>& run);

// Whether the command tunes for the processor that it runs on, which no key holds.
bool targets_this_machine(const Words& command);
// gcc then writes the current folder into its output.
bool has_host_debug_flag(const Words& command);

}  // namespace cukiln
