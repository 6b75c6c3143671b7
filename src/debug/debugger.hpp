// What cuda-gdb is started with. Its Python sources are in python/cukiln/_gdb.
#pragma once

#include "base/result.hpp"
#include "debug/file_roles.hpp"

namespace cukiln {

// Writes a gdb script below the store's folder, and gives its path.
Result<std::string> install_debugger_script(const std::string& store_folder,
                                            const StepOptions& options);

}  // namespace cukiln
