// nvcc's job, by running its plan.
#pragma once

#include "engine/serve.hpp"
#include "ways/fast_run.hpp"

namespace cukiln {

// Called from several threads.
using StageWrapper =
    std::function<Result<Messages>(const Stage&, const std::function<Result<Messages>()>& run)>;

struct NvccOptions {
  bool is_debug_build = false;  // See docs/debug-builds.md. The arguments must have -G.
  bool stores_result = true;    // Not for paths that never come again.
  StageWrapper around_stage{};
};

class NvccTool final : public Tool {
 public:
  NvccTool(const Request& request, const Settings& settings, NvccOptions options = {})
      : request_(request), settings_(settings), options_(std::move(options)) {}

  Result<Digest> key() override;
  Result<> check() override;
  Result<Products> make(Workspace& workspace) override;
  Result<> deliver(Products& products) override;
  std::string explain_new_command(const Store& store) override;
  Words sources() override;
  [[nodiscard]] bool stores_result() const override { return options_.stores_result; }

 private:
  // What else than the command line decides the stages' work.
  [[nodiscard]] Digest variety() const;
  Result<FastRun> run_stages(const Plan& plan, Workspace& workspace, EarlierResult* earlier) const;
  // nvcc's, undivided.
  Result<PlanRun> run_own_stages(const Plan& plan, Workspace& workspace) const;
  [[nodiscard]] Result<Finished> end_as_nvcc(const Plan& plan, const PlanRun& run) const;

  const Request& request_;
  const Settings& settings_;
  NvccOptions options_;
  NvccArguments arguments_;
};

}  // namespace cukiln
