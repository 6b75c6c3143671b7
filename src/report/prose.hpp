// Sentences for a report.
#pragma once

#include "base/text.hpp"

namespace cukiln {

// "1 block", "2 blocks".
std::string counted(std::size_t count, std::string_view noun);

// Printable lines, of which all but the first begin with `indent` spaces.
Words wrapped(std::string_view text, std::size_t width, std::size_t indent = 0);

}  // namespace cukiln
