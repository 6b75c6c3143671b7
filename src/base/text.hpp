// Small helpers for strings.
#pragma once

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cukiln {

using Words = std::vector<std::string>;

// As std::string_view::find, but quick on megabytes.
std::size_t find_text(std::string_view text, std::string_view wanted, std::size_t from = 0);

inline bool contains(std::string_view text, std::string_view wanted) {
  return find_text(text, wanted) != std::string_view::npos;
}

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), word) != choices.end();
}

inline bool starts_with_one_of(std::string_view word,
                               std::initializer_list<std::string_view> prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(),
                     [&](std::string_view prefix) { return word.starts_with(prefix); });
}

inline bool has_word(const Words& words, std::string_view word) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

constexpr bool is_name_character(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

// The word that follows `option`, or "" if there is none.
std::string word_after(const Words& words, std::string_view option);

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);
std::string join(const Words& words, std::string_view separator);
Words split(std::string_view text, char separator);
std::string_view trim(std::string_view text);

// Removes the first line from `text` and returns it without its line feed.
std::string_view take_line(std::string_view& text);

template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// Reads "500M", "1.5G" or "2 GiB". Units are powers of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);
std::string format_size(std::uint64_t bytes);

// "1", "off" and their like.
std::optional<bool> parse_switch(std::string_view text);

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

constexpr std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
}

// Names come from users' files, and must not steer the terminal.
std::string printable(std::string_view text);

}  // namespace cukiln
