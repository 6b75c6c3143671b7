// NVIDIA's Tile IR assembler: where it is, what names it, and its command line.
#pragma once

#include "base/process.hpp"
#include "tile/bytecode.hpp"

namespace cukiln {

// CUKILN_TILEIRAS, then where cutile-rs looks, then beside nvcc. cukiln itself is passed over.
Result<std::string> find_tileiras(const Environment& environment);
Result<std::string> find_disassembler(const Environment& environment);

// As cutile-rs makes it. Each program is asked once.
std::string fingerprint_of(const std::string& tileiras, const Environment& environment);

// tileiras takes its ptxas and libnvvm from these, and fails if they name an older toolkit.
Environment without_other_toolkits(Environment environment);

// Why `tool` failed on this bytecode: it reports a version that is too new as a wrong target.
Error tile_tool_error(const std::string& tool, const Finished& run, std::string_view bytecode,
                      const Environment& environment);

struct TileirasCommand {
  std::string input;
  std::string output;
  std::string remarks;
  Words flags;

  // Fails for one whose effects are not all known.
  static Result<TileirasCommand> read(const Words& arguments);
};

}  // namespace cukiln
