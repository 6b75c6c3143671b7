// How each stage of a debug build runs: src/debug's changes around src/accelerate's ways.
#pragma once

#include <map>

#include "accelerate/stages.hpp"
#include "debug/options.hpp"

namespace cukiln {

class DebugStages {
 public:
  DebugStages(Workspace& workspace, const NvccArguments& arguments, const DebugOptions& options,
              std::function<void(std::string_view)> announce = {})
      : workspace_(workspace),
        arguments_(arguments),
        options_(options),
        announce_(std::move(announce)) {}

  // Called from several threads.
  Result<Messages> run(const Stage& stage, StageControl& control);

  // For a cicc stage: takes forced inlining out of its input, and gives that input's text.
  Result<std::string> keep_calls_as_calls(const Stage& stage);
  [[nodiscard]] FileRoles roles_for(const Stage& stage) const;

 private:
  Result<Messages> make_shrunk_ptx(const Stage& stage, StageControl& control);
  Result<Messages> compile_with_stack_guard(Stage stage, std::uint64_t bytes);
  // Records what the stage's code needs, with all that leads to it, and gives that.
  std::uint64_t need_stack(const Stage& stage, std::uint64_t bytes);

  Workspace& workspace_;
  const NvccArguments& arguments_;
  const DebugOptions& options_;
  std::function<void(std::string_view)> announce_;
  std::mutex mutex_;
  std::map<std::string, std::uint64_t> stack_by_file_;
};

}  // namespace cukiln
