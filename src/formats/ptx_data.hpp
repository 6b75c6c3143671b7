// Strings in PTX, which are lists of decimal bytes.
#pragma once

#include <functional>

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

// Appends "1, 2, 3" to `bytes`, or nothing if it is not such a list.
bool read_byte_list(std::string_view list, std::string& bytes);
std::string byte_list(std::string_view bytes, std::string_view separator);

// Line information names inlined functions in .debug_str. Replaces each name that contains `wanted`
// by `change(name)`, and lays its rows out as NVVM would have.
Result<std::string> change_debug_strings(
    std::string_view ptx, std::string_view wanted,
    const std::function<Result<std::string>(std::string_view)>& change);

}  // namespace cukiln
