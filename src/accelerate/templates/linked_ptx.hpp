// Checks the PTX that the link gives, and takes the traces of the forwarders out of it.
#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"

namespace cukiln {

// `kernel` is the PTX of the file with its calls left open, and `host_stub` registers its
// variables.
Result<std::string> finish_linked_ptx(std::string_view linked, std::string_view kernel,
                                      std::string_view host_stub);

}  // namespace cukiln
