// How each stage of a debug build runs: src/debug's changes around src/accelerate's ways.
#pragma once

#include <map>

#include "accelerate/stages.hpp"
#include "debug/inlining.hpp"
#include "debug/options.hpp"

namespace cukiln {

class DebugStages {
 public:
  DebugStages(Workspace& workspace, const NvccArguments& arguments, const DebugOptions& options)
      : workspace_(workspace), arguments_(arguments), options_(options) {}

  // Called from several threads.
  Result<Messages> run(const Stage& stage, StageControl& control);

  // For a cicc stage: takes forced inlining out of its input.
  static Result<Linkage> keep_calls_as_calls(const Stage& stage);
  [[nodiscard]] FileRoles roles_for(const Stage& stage) const;

 private:
  Result<Messages> make_shrunk_ptx(const Stage& stage, StageControl& control);
  Result<Messages> compile_with_stack_guard(Stage stage, std::uint64_t bytes);
  // Records what the stage's code needs, with all that leads to it, and gives that.
  std::uint64_t need_stack(const Stage& stage, std::uint64_t bytes);

  Workspace& workspace_;
  const NvccArguments& arguments_;
  const DebugOptions& options_;

  std::mutex mutex_;
  std::map<std::string, std::uint64_t> stack_by_file_;
};

}  // namespace cukiln
