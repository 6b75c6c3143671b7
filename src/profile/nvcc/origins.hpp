// Charges each instantiation in cicc's trace to the line of the user's file that set it off.
#pragma once

#include "profile/nvcc/own_code.hpp"
#include "timeline/timeline.hpp"

namespace cukiln {

// The trace has no positions. What is instantiated on the spot belongs to the line that was being
// read, which `line_at` gives. What cicc puts off until the end of the file is found by its name
// and literal arguments, and so is what the file's own templates instantiate. `spans` must be
// nested.
void find_origins(const OwnCode& code, const std::function<unsigned(Nanoseconds)>& line_at,
                  TextTable& texts, std::vector<Span>& spans);

}  // namespace cukiln
