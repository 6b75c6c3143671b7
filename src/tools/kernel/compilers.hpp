// A kernel's two halves, each through the store: source to IR, and IR to cubin.
#pragma once

#include "cache/result_cache.hpp"
#include "settings/settings.hpp"
#include "tools/kernel/request.hpp"

namespace cukiln {

struct KernelTools {
  Environment environment;
  Settings settings;
};

// Names the front end's whole input but for the files that it reads.
Result<Digest> kernel_front_end_key(const KernelRequest& request, const KernelTools& tools);
// Whether this machine has a compiler for it.
bool has_front_end(const KernelRequest& request, const Environment& environment);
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
