#include "base/text.hpp"

#include <fmt/core.h>

#include <cctype>
#include <cmath>
#include <cstring>

namespace cukiln {

std::size_t find_text(std::string_view text, std::string_view wanted, std::size_t from) {
  if (from >= text.size() || wanted.empty()) return text.find(wanted, from);
  const void* found = memmem(text.data() + from, text.size() - from, wanted.data(), wanted.size());
  if (found == nullptr) return std::string_view::npos;
  return static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

std::string word_after(const Words& words, std::string_view option) {
  const auto at = std::find(words.begin(), words.end(), option);
  return at == words.end() || at + 1 == words.end() ? "" : at[1];
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  if (from.empty()) return std::string(text);
  std::string result;
  result.reserve(text.size() + text.size() / 64);
  std::size_t done = 0;
  for (std::size_t at = 0; (at = find_text(text, from, done)) != std::string_view::npos;) {
    result.append(text.substr(done, at - done)).append(to);
    done = at + from.size();
  }
  result.append(text.substr(done));
  return result;
}

std::string join(const Words& words, std::string_view separator) {
  std::string result;
  for (const std::string& word : words) {
    if (&word != words.data()) result += separator;
    result += word;
  }
  return result;
}

Words split(std::string_view text, char separator) {
  Words words;
  for (std::size_t at = 0; (at = text.find(separator)) != std::string_view::npos;) {
    words.emplace_back(text.substr(0, at));
    text.remove_prefix(at + 1);
  }
  words.emplace_back(text);
  return words;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  text = trim(text);
  const std::size_t digits = std::min(text.size(), text.find_first_not_of("0123456789."));
  const auto number = parse_number<double>(text.substr(0, digits));
  if (!number) return std::nullopt;
  std::string unit(trim(text.substr(digits)));
  for (char& c : unit) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  int power = 0;
  if (!is_one_of(unit, {"", "B"})) {
    const std::size_t index = std::string_view("KMGT").find(unit[0]);
    if (index == std::string_view::npos || !is_one_of(unit.substr(1), {"", "B", "IB"})) {
      return std::nullopt;
    }
    power = static_cast<int>(index) + 1;
  }
  const double bytes = std::ldexp(*number, 10 * power);
  if (bytes > 0x1p62) return std::nullopt;
  return static_cast<std::uint64_t>(bytes);
}

std::string format_size(std::uint64_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  auto value = static_cast<double>(bytes) / 1024;
  std::string_view units = "KMGT";
  for (; value >= 1024 && units.size() > 1; value /= 1024) units.remove_prefix(1);
  return fmt::format("{:.1f} {}iB", value, units[0]);
}

std::string printable(std::string_view text) {
  std::string result(text);
  for (std::size_t i = 0; i < result.size(); ++i) {
    const auto byte = static_cast<unsigned char>(result[i]);
    const bool is_c1 = i > 0 && text[i - 1] == '\xC2' && byte < 0xA0;
    if (is_c1) result[i - 1] = '?';
    if (is_c1 || byte < ' ' || byte == 0x7F) result[i] = '?';
  }
  return result;
}

std::optional<bool> parse_switch(std::string_view text) {
  if (is_one_of(text, {"1", "true", "yes", "on", "TRUE", "ON", "True"})) return true;
  if (is_one_of(text, {"0", "false", "no", "off", "FALSE", "OFF", "False"})) return false;
  return std::nullopt;
}

}  // namespace cukiln
