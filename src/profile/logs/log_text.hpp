// Logs as people save and paste them.
#pragma once

#include <string>
#include <string_view>

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

constexpr std::uint64_t largest_log = std::uint64_t{4} << 30U;

// Unpacks gzip, as far as it goes, and drops a byte order mark. UTF-16 becomes UTF-8.
Result<std::string> decode_log(std::string bytes);

// Removes the first line from `text`, and returns it without colour codes and carriage returns.
std::string take_clean_line(std::string_view& text);

// The runs of characters between blanks.
std::vector<std::string_view> words_of(std::string_view line);

// What a CI system, container build or job launcher puts before every line. It may hold a time, so
// it is known by its shape.
class LinePrefix {
 public:
  LinePrefix() = default;
  explicit LinePrefix(std::string_view example) : example_(example) {}
  [[nodiscard]] std::string_view strip(std::string_view line) const;

 private:
  std::string example_;
};

}  // namespace cukiln
