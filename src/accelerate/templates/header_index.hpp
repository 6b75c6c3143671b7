// What a header prefix says about the calls that may be compiled apart from their kernel.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace cukiln {

struct HeaderIndex {
  using Names = std::set<std::string, std::less<>>;

  Names function_templates;
  // Called somewhere without a qualifier, so a function declared later can be found in their place.
  Names unqualified_calls;
  bool has_packed_types = false;
  // A friend declared with `auto` in one class and defined in another: the tool of stateful
  // metaprogramming, by which one instantiation changes the meaning of another.
  bool has_friend_injection = false;

  [[nodiscard]] std::string encode() const;
  static std::optional<HeaderIndex> decode(std::string_view bytes);
};

HeaderIndex index_headers(std::string_view prefix);

}  // namespace cukiln
