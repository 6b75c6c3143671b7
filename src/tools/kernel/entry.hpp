// Which of the kernels in some IR was asked for.
#pragma once

#include <functional>

#include "cache/result_cache.hpp"
#include "tools/kernel/request.hpp"

namespace cukiln {

// Compiles the source with `code` after it, and gives its "ir".
using CompileWith = std::function<Result<Products>(const std::string& code)>;

// The compiler looks the name up. Adds the file "entry", which is the symbol.
Result<Products> compile_entry(const KernelRequest& request, KernelLanguage language,
                               const CompileWith& compile);

// By its symbol, by its name if only one kernel has that, or by nothing if there is only one.
Result<std::string> find_bytecode_entry(const std::string& entry, const Words& symbols);

}  // namespace cukiln
