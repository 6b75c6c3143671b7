// tileiras and its disassembler.
#pragma once

#include "engine/serve.hpp"
#include "tile/tileiras.hpp"

namespace cukiln {

struct TileJob {
  std::string tileiras;
  Words flags;
  std::string bytecode;
  bool wants_remarks = false;
};

// Through the store. The files are "cubin" and, if tileiras wrote them, "remarks".
Result<Products> assemble_tile(const TileJob& job, const Environment& environment,
                               const Settings& settings);

class TileirasTool final : public Tool {
 public:
  TileirasTool(const Request& request, const Settings& /*settings*/) : request_(request) {}

  Result<Digest> key() override;
  Result<Products> make(Workspace& workspace) override;
  Result<> deliver(Products& products) override;

 private:
  const Request& request_;
  TileirasCommand command_;
  TileJob job_;
};

Result<std::string> tile_text(std::string_view bytecode, const Environment& environment,
                              bool with_locations = false);

}  // namespace cukiln
