// What a cubin's functions need.
#pragma once

#include <map>

#include "base/text.hpp"
#include "formats/elf_file.hpp"

namespace cukiln {

using Counts = std::map<std::string, long>;

struct CubinOutline {
  std::map<std::string, Counts> resources;  // By function: "registers", "stack bytes", ...
  std::string ptx{};                        // All of embedded_ptx.
};

// The copy that comes with line information. A linked cubin has one for each file.
Words embedded_ptx(const ElfFile& cubin);

Result<CubinOutline> outline_cubin(std::string_view image);

// ptxas writes its options into a note. This gives the bytes that it would have written without one
// that changes nothing else.
Result<std::string> without_recorded_option(std::string_view cubin, std::string_view option);

}  // namespace cukiln
