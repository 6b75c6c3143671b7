// Whether what a program reads and does can be seen from a library that is preloaded into it.
#pragma once

#include <cstdint>
#include <string>

namespace cukiln {

enum class ProgramKind : std::uint8_t {
  watchable,  // Also a script that only starts such a program, with fixed words before its own.
  script,     // It may depend on the time, a random number or any variable.
  opaque,     // Statically linked, or unreadable.
};

ProgramKind kind_of_program(const std::string& path);

}  // namespace cukiln
