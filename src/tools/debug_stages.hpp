// How each stage of a debug build runs: src/debug's changes around the usual ways.
#pragma once

#include <map>
#include <mutex>

#include "debug/file_roles.hpp"
#include "debug/inlining.hpp"
#include "engine/way.hpp"

namespace cukiln {

// The usual ways, but for the front ends' snapshots: cicc can have none, and takes longest, so one
// of cudafe++ would only add a gigabyte.
Result<Messages> run_for_debugging(const StageJob& job);
// For a cicc stage: takes forced inlining out of its input.
Result<Linkage> keep_calls_as_calls(const Stage& stage);
FileRoles file_roles_for(const Means& means, const Plan& plan, const Stage& stage);

class DebugStages {
 public:
  // Called from several threads.
  Result<Messages> run(const StageJob& job);

 private:
  Result<Messages> make_shrunk_ptx(const StageJob& job);
  // Records what the stage's code needs, with all that leads to it, and gives that.
  std::uint64_t need_stack(const Stage& stage, std::uint64_t bytes);

  std::mutex mutex_;
  std::map<std::string, std::uint64_t> stack_by_file_;
};

}  // namespace cukiln
