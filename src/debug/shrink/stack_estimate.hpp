// With recursion ptxas cannot size a kernel's stack, and the default of 1 KiB is too small for
// calls that are not inlined.
#pragma once

#include "debug/shrink/survey.hpp"

namespace cukiln {

constexpr std::uint64_t smallest_stack_estimate = 16384;

// 0 if ptxas can size it. `kept` lists the functions that stay, callees first.
std::uint64_t estimate_unsized_stack(const PtxModule& module, const Survey& survey,
                                     const std::vector<std::uint32_t>& kept,
                                     const std::vector<bool>& is_pointed_to);

}  // namespace cukiln
