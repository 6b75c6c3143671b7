// A precompiled header of the leading #include lines of a plain C++ file.
#pragma once

#include "accelerate/workspace.hpp"
#include "toolchain/gcc_arguments.hpp"

namespace cukiln {

// Gives the object and the dependency file, and builds the header if this is the second time that
// the store sees it. An error with no message: the method does not apply, or not yet.
Result<Products> compile_with_source_header(Workspace& workspace, const std::string& compiler,
                                            const GccCompile& compile);

}  // namespace cukiln
