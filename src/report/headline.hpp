// The sentences that open a report, on the terminal and on the page.
#pragma once

#include "profile/views.hpp"

namespace cukiln {

// The total and how much of it is explained, and the cost of measuring.
Words headline(const Profile& profile);
// The longest steps, in their order.
std::string describe_path(const std::vector<PathStep>& path);

// With three significant digits or so: "483 s", "2.10 s", "35.9 ms".
std::string format_seconds(double seconds);

}  // namespace cukiln
