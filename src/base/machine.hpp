// The processors and memory that this process may use, container limits included.
#pragma once

#include <cstdint>

namespace cukiln {

unsigned usable_processors();
std::uint64_t total_memory();
std::uint64_t available_memory();

}  // namespace cukiln
