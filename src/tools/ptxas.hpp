// ptxas's job for programs that call it directly, such as Triton. Equal PTX is a hit, whatever its
// file is called.
#pragma once

#include "engine/serve.hpp"

namespace cukiln {

struct PtxasCommand {
  Words flags;
  std::string input;
  std::string output;
};

class PtxasTool final : public Tool {
 public:
  PtxasTool(const Request& request, const Settings& /*settings*/) : request_(request) {}

  Result<Digest> key() override;
  Result<Products> make(Workspace& workspace) override;
  Result<> deliver(Products& products) override;

 private:
  const Request& request_;
  PtxasCommand command_;
  std::string ptx_;
};

}  // namespace cukiln
