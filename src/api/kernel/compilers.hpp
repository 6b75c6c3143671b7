// A kernel's two halves, each through the store: source to IR, and IR to cubin.
#pragma once

#include "api/kernel/request.hpp"
#include "api/settings.hpp"

namespace cukiln {

struct KernelTools {
  Environment environment;
  Settings settings;
};

// Its files are "ir", which is PTX or bytecode, "entry", and "headers" for bundle.hpp.
Result<Products> run_kernel_front_end(const KernelRequest& request, const KernelTools& tools);
// Only if that is in the store.
Result<Products> find_kernel_front_end(const KernelRequest& request, const KernelTools& tools);

// Its file is "cubin". `with_lines` adds line information.
Result<Products> run_kernel_back_end(const KernelRequest& request, std::string_view ir,
                                     const KernelTools& tools, bool with_lines = false);

// Names the back end's input. For Tile IR it is cutile-rs's key.
Result<std::string> back_end_key(const KernelRequest& request, std::string_view ir,
                                 const KernelTools& tools);

}  // namespace cukiln
