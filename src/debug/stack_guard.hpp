// Host code that raises cudaLimitStackSize before a kernel is launched.
#pragma once

#include <cstdint>
#include <string>

namespace cukiln {

// A header for the host compiler's -include.
std::string stack_guard_header(std::uint64_t bytes);

}  // namespace cukiln
