// Takes out of a module's DWARF what only removed code needs.
#pragma once

#include <functional>

#include "formats/ptx_module.hpp"

namespace cukiln {

enum class DebugFate : std::uint8_t {
  whole,
  frame_only,  // A function whose variables may no longer hold their values.
  gone,
};

// `fate_of` is asked about each function's first label and each variable. Gives the new content of
// the sections that change, by name.
Result<std::map<std::string_view, std::string>> prune_dwarf(
    const PtxModule& module, const std::function<DebugFate(std::string_view symbol)>& fate_of);

}  // namespace cukiln
