// tileiras and its disassembler, run on bytecode in memory.
#pragma once

#include "api/compile.hpp"

namespace cukiln {

struct TileJob {
  std::string tileiras;
  Words flags;
  std::string_view bytecode;
  bool wants_remarks = false;
};

// Through the store. The files are "cubin" and, if tileiras wrote them, "remarks".
Result<Products> assemble_tile(const TileJob& job, const Environment& environment,
                               const Settings& settings, const Cancellation& cancellation);

// tileiras's job for a command line, where `request.nvcc` is tileiras. The outcomes are
// compile()'s.
CompileReport stand_in_for_tileiras(const CompileRequest& request, const Settings& settings,
                                    const Cancellation& cancellation);

Result<std::string> tile_text(std::string_view bytecode, const Environment& environment,
                              bool with_locations = false);

}  // namespace cukiln
