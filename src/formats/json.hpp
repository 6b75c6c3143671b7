// JSON documents that are small enough to hold whole.
#pragma once

#include <nlohmann/json.hpp>

#include "base/result.hpp"

namespace cukiln {

using Json = nlohmann::ordered_json;

// Bytes that are not UTF-8 become U+FFFD.
std::string to_text(const Json& json);
std::string valid_utf8(std::string_view text);

// Fails for a document that nests more than 256 deep.
Result<Json> parse_json(std::string_view text);

}  // namespace cukiln
