#pragma once

#include "engine/way.hpp"
#include "kernels/units.hpp"

namespace cukiln {

// Its only file is "ptx". `back` is the command of cicc's back end.
Result<Products> run_back_half(const Means& means, const Words& back, std::string_view bitcode);

// The PTX of the whole module, with neutral_module_id() in the place of `module_id`. Units that
// turn out to disagree about a function are merged.
Result<std::string> compile_units(const StageJob& job, const Words& back, const ir::Module& module,
                                  std::string_view module_id, KernelUnits& units,
                                  Dependencies& dependencies);

}  // namespace cukiln
