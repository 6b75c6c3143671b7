// Which function of a program or library holds an address, local ones included.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/result.hpp"

namespace cukiln {

// Fills in the mangled names for the addresses that are its keys, where the file has them.
Result<> name_addresses(const std::string& path, std::map<std::uint64_t, std::string>& names);

}  // namespace cukiln
