// A compiled template has its own copy of every variable that it uses, so it may use none that can
// change. This is judged on cicc's C text of the module, since the optimiser removes a variable
// that the module only writes, and folds one that it only reads.
#pragma once

#include <string_view>

#include "base/result.hpp"

namespace cukiln {

// All modules have this id. What it names is internal to a module, and the link keeps those apart.
constexpr std::string_view template_module_id = "_00000000_6_cukiln_template";

Result<> check_no_state(std::string_view device_code, std::string_view forwarder_symbol);

}  // namespace cukiln
