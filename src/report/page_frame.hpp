// What all pages share: the style, and the way that their data gets in.
#pragma once

#include "formats/json.hpp"

namespace cukiln {

// Fills in the markup's {{style}}, {{script}} and {{data}}.
std::string fill_page(std::string_view markup, std::string_view script, const Json& data);

}  // namespace cukiln
