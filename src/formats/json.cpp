#include "formats/json.hpp"

namespace cukiln {

std::string to_text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string valid_utf8(std::string_view text) {
  const bool is_ascii =
      std::all_of(text.begin(), text.end(), [](char c) { return isascii(c) != 0; });
  return is_ascii ? std::string(text) : Json::parse(to_text(text)).get<std::string>();
}

Result<Json> parse_json(std::string_view text) {
  // Copying a value recurses, so depth must be refused before there is one.
  constexpr int deepest = 256;
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '\\') ++at;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    depth += static_cast<int>(c == '[' || c == '{') - static_cast<int>(c == ']' || c == '}');
    if (depth > deepest) return fail("its JSON nests more than {} deep", deepest);
  }
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    return fail("it is not valid JSON: {}", error.what());
  }
}

}  // namespace cukiln
