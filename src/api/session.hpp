// A request's plan, and the workspace that its stages run in.
#pragma once

#include "api/compile.hpp"
#include "toolchain/nvcc_arguments.hpp"

namespace cukiln {

class Session {
 public:
  // With `in_scratch`, the plan writes nothing in the user's folders. The arguments must outlive
  // it.
  static Result<std::unique_ptr<Session>> open(const CompileRequest& request,
                                               const Settings& settings,
                                               const NvccArguments& arguments,
                                               const Cancellation& cancellation, bool in_scratch);

  // With no plan, for running single tools. The environment must outlive it.
  static Result<std::unique_ptr<Session>> open(const Environment& environment,
                                               const Settings& settings,
                                               const Cancellation& cancellation);

  [[nodiscard]] Workspace& workspace() { return *workspace_; }
  [[nodiscard]] const Plan& plan() const { return workspace_->plan(); }

 private:
  explicit Session(Store store) : store_(std::move(store)) {}

  Store store_;
  std::unique_ptr<ScratchFolder> scratch_;
  Descriptor hook_library_;
  std::unique_ptr<Workspace> workspace_;
};

// In the scratch folder, for a caller that will not run nvcc afterwards: an error has nvcc's words.
Result<std::unique_ptr<Session>> open_or_explain(const CompileRequest& request,
                                                 const Settings& settings,
                                                 const NvccArguments& arguments,
                                                 const Cancellation& cancellation);

}  // namespace cukiln
