#include "formats/ptx_data.hpp"

namespace cukiln {
namespace {

bool decode_row(std::string_view line, std::string& bytes) {
  return line.starts_with(".b8 ") && read_byte_list(line.substr(4), bytes);
}

std::string encode_rows(std::string_view bytes, std::size_t row_size) {
  std::string text;
  for (std::size_t at = 0; at < bytes.size(); at += row_size)
    text += fmt::format(".b8 {}\n", byte_list(bytes.substr(at, row_size), ","));
  return text;
}

}  // namespace

bool read_byte_list(std::string_view list, std::string& bytes) {
  const std::size_t before = bytes.size();
  for (std::size_t end = 0; end != std::string_view::npos; list.remove_prefix(end + 1)) {
    end = list.find(',');
    const auto byte = parse_number<std::uint8_t>(trim(list.substr(0, end)));
    if (!byte) {
      bytes.resize(before);
      return false;
    }
    bytes += static_cast<char>(*byte);
  }
  return true;
}

std::string byte_list(std::string_view bytes, std::string_view separator) {
  Words numbers;
  for (const char c : bytes) numbers.push_back(std::to_string(static_cast<unsigned char>(c)));
  return join(numbers, separator);
}

Result<std::string> change_debug_strings(
    std::string_view ptx, std::string_view wanted,
    const std::function<Result<std::string>(std::string_view)>& change) {
  const std::size_t section = find_text(ptx, "\t.section\t.debug_str");
  if (section == std::string_view::npos) return std::string(ptx);
  std::string result(ptx.substr(0, section));
  for (std::string_view rest = ptx.substr(section); !rest.empty();) {
    const std::string_view start = rest;
    std::string bytes;
    std::size_t row_size = 0;
    for (std::string_view after = rest; decode_row(take_line(after), bytes); rest = after) {
      if (row_size == 0) row_size = bytes.size();
    }
    if (bytes.empty()) take_line(rest);
    const std::string_view original = start.substr(0, start.size() - rest.size());
    if (!contains(bytes, wanted)) {
      result += original;
    } else if (row_size == bytes.size() || encode_rows(bytes, row_size) != original) {
      return fail("this compiler lays out debug strings in an unknown way");
    } else {
      result += encode_rows(TRY(change(bytes)), row_size);
    }
  }
  return result;
}

}  // namespace cukiln
