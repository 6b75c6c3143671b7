// Every module is compiled with the same headers, so a device function or variable that one of them
// defines without `inline` would be defined twice in a link of two modules.
#pragma once

#include <string>
#include <string_view>

namespace cukiln {

// Adds `inline` to those definitions. One that it misses makes the link fail, and the calls stay.
std::string with_weak_definitions(std::string_view prefix);

}  // namespace cukiln
