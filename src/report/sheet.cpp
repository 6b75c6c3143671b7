#include "report/sheet.hpp"

#include "base/result.hpp"
#include "report/terminal_summary.hpp"

namespace cukiln {

std::string sheet_text(const Sheet& sheet, std::size_t top) {
  if (sheet.rows.empty()) return "";
  const auto characters = [](const std::string& text) -> std::size_t {
    return std::count_if(text.begin(), text.end(), [](char byte) { return (byte & 0xc0) != 0x80; });
  };
  std::vector<Words> lines{sheet.columns};
  lines.insert(lines.end(), sheet.rows.begin(),
               sheet.rows.begin() + static_cast<std::ptrdiff_t>(std::min(top, sheet.rows.size())));
  std::vector<std::size_t> widths(sheet.columns.size());
  for (Words& line : lines) {
    for (std::size_t i = 0; i < widths.size(); ++i)
      widths[i] = std::max(widths[i], characters(line[i] = printable(line[i])));
  }
  std::string text = fmt::format("\n{}:\n", sheet.title);
  for (const Words& line : lines) {
    for (std::size_t i = 0; i < widths.size(); ++i) {
      const std::string padding(widths[i] - characters(line[i]), ' ');
      text += "  " + (i < sheet.figures ? padding + line[i] : line[i] + padding);
    }
    text.erase(text.find_last_not_of(' ') + 1) += '\n';
  }
  if (sheet.rows.size() > top)
    text += fmt::format("  {} more with --top.\n", sheet.rows.size() - top);
  return text;
}

}  // namespace cukiln
