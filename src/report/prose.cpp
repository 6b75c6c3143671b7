#include "report/prose.hpp"

#include "base/result.hpp"

namespace cukiln {

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

Words wrapped(std::string_view text, std::size_t width, std::size_t indent) {
  Words lines;
  for (const std::string& word : split(printable(text), ' ')) {
    if (!lines.empty() && lines.back().size() + 1 + word.size() <= width) {
      lines.back() += " " + word;
    } else {
      lines.push_back(std::string(lines.empty() ? 0 : indent, ' ') + word);
    }
  }
  return lines;
}

}  // namespace cukiln
