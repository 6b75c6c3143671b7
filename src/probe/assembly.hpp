// ptxas on a kernel's copy, and what it says of it.
#pragma once

#include <cukiln/trace/kernel.hpp>

#include <map>

#include "base/environment.hpp"
#include "probe/kernel_source.hpp"
#include "trace/sass.hpp"

namespace cukiln::probe {

struct Assembly {
  std::string cubin;
  trace::Resources resources;
};

struct Assembler {
  Words command;
  Environment environment;
  std::string folder;  // For its files.
  std::string kernel;

  Result<Assembly> assemble(std::string_view ptx) const;
  // The kernel's instructions. None without nvdisasm.
  [[nodiscard]] std::vector<SassInstruction> disassemble(const std::string& path) const;
};

// On one SM, as far as registers decide.
unsigned blocks_that_fit(unsigned registers, unsigned threads);
// The most registers with which as many such blocks fit on an SM as with these.
unsigned registers_at_same_occupancy(unsigned registers, unsigned threads);

}  // namespace cukiln::probe
