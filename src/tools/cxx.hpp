// A C++ compiler's job, for the bindings that frameworks build beside their kernels.
#pragma once

#include "engine/serve.hpp"
#include "toolchain/gcc_arguments.hpp"

namespace cukiln {

class CxxTool final : public Tool {
 public:
  CxxTool(const Request& request, const Settings& settings)
      : request_(request), settings_(settings) {}

  Result<Digest> key() override;
  Result<Products> make(Workspace& workspace) override;
  Words sources() override { return compile_.source.empty() ? Words{} : Words{compile_.source}; }

 private:
  const Request& request_;
  const Settings& settings_;
  GccCompile compile_;
};

}  // namespace cukiln
