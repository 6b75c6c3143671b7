// The library that is preloaded into compilers. It travels inside this program, so that there is
// nothing to install beside it and the two always match.
#pragma once

#include "base/file.hpp"

namespace cukiln {

// The library as a file in memory; its shared_path() goes into LD_PRELOAD.
Result<Descriptor> open_hook_library();
std::string_view hook_library_image();

}  // namespace cukiln
