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

  [[nodiscard]] Workspace& workspace() { return *workspace_; }
  [[nodiscard]] const Plan& plan() const { return workspace_->plan(); }

 private:
  explicit Session(Store store) : store_(std::move(store)) {}

  Store store_;
  std::unique_ptr<ScratchFolder> scratch_;
  Descriptor hook_library_;
  std::unique_ptr<Workspace> workspace_;
};

}  // namespace cukiln
