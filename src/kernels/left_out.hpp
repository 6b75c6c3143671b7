// The kernels that CUKILN_KERNELS does not name.
#pragma once

#include <functional>

#include "base/result.hpp"
#include "settings/kernel_choice.hpp"

namespace cukiln {

// Takes a mangled name. It is not for several threads.
std::function<bool(std::string_view)> kernel_filter(const KernelChoice& choice);

// Gives each of these kernels, which just return, a body that says why, and fails the launch.
Result<std::string> fail_when_launched(std::string_view ptx, const Words& kernels);

}  // namespace cukiln
