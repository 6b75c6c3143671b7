#include "remote/relocation.hpp"

#include "base/codec.hpp"
#include "formats/ptx_data.hpp"

namespace cukiln {
namespace {

constexpr std::size_t checksum_size = 9;  // "_" and eight digits.

// .global .align 1 .b8 $str[4] = {47, 97, 98};
std::string rewrite_array(std::string_view line, const PathChange& move, const NameChange& rename) {
  constexpr std::string_view opening = "] = {";
  const std::size_t size_at = line.find('[') + 1;
  const std::size_t size_end = line.find(opening);
  const std::size_t list_end = line.rfind("};");
  std::string before;
  if (size_at == 0 || size_end == std::string_view::npos || size_end < size_at ||
      list_end == std::string_view::npos || list_end < size_end + opening.size()) {
    return std::string(line);
  }
  const std::size_t list_at = size_end + opening.size();
  const auto size = parse_number<std::size_t>(line.substr(size_at, size_end - size_at));
  if (!size || !read_byte_list(line.substr(list_at, list_end - list_at), before))
    return std::string(line);

  std::string after = before;
  if (contains(line.substr(0, size_at), " $str")) {
    const std::size_t length = std::min(before.size(), before.find('\0'));
    after = move(before.substr(0, length)) + before.substr(length);
  }
  rename(after);
  if (after == before) return std::string(line);
  return fmt::format("{}{}{}{}{}", line.substr(0, size_at), *size + after.size() - before.size(),
                     opening, byte_list(after, ", "), line.substr(list_end));
}

// Takes the run of ".b8 1,2,3" lines at the start of `text`, in which a name may cross lines.
std::string rewrite_rows(std::string_view& text, const NameChange& rename) {
  constexpr std::string_view directive = ".b8 ";
  std::vector<std::pair<std::string_view, std::size_t>> rows;
  std::string before;
  for (std::string_view rest = text; !rest.empty(); text = rest) {
    const std::string_view line = take_line(rest);
    const std::string_view code = trim(line.substr(0, line.find("//")));
    if (!code.starts_with(directive) || !read_byte_list(code.substr(directive.size()), before))
      break;
    rows.emplace_back(line, before.size());
  }
  std::string after = before;
  if (!rows.empty()) rename(after);
  std::string result;
  std::size_t start = 0;
  for (const auto& [line, end] : rows) {
    const std::string_view bytes = std::string_view(after).substr(start, end - start);
    if (bytes == std::string_view(before).substr(start, end - start)) {
      result += line;
    } else {
      const std::string_view list = trim(line.substr(0, line.find("//"))).substr(directive.size());
      result.append(line.begin(), list.begin())
          .append(byte_list(bytes, ","))
          .append(list.end(), line.end());
    }
    result += '\n';
    start = end;
  }
  return result;
}

}  // namespace

std::string rewrite_ptx(std::string_view ptx, const PathChange& move, const NameChange& rename) {
  std::string result;
  result.reserve(ptx.size());
  const bool ends_its_line = ptx.ends_with('\n');
  while (!ptx.empty()) {
    if (const std::string rows = rewrite_rows(ptx, rename); !rows.empty()) {
      result += rows;
      continue;
    }
    const std::string_view line = take_line(ptx);
    const std::size_t open = line.find('"');
    const std::size_t close = line.rfind('"');
    if (trim(line).starts_with(".file") && open < close) {
      result.append(line.substr(0, open + 1))
          .append(move(line.substr(open + 1, close - open - 1)))
          .append(line.substr(close));
    } else if (trim(line).starts_with('.') && contains(line, " .b8 ")) {
      result += rewrite_array(line, move, rename);
    } else {
      result += line;
    }
    result += '\n';
  }
  if (!ends_its_line && !result.empty()) result.pop_back();
  rename(result);
  return result;
}

std::string embedded_fat_binary(std::string_view c_text) {
  Encoder bytes;
  while (!c_text.empty()) {
    const std::string_view line = take_line(c_text);
    if (!line.starts_with("\".quad ")) continue;
    for (std::size_t at = 0; (at = line.find("0x", at)) != std::string_view::npos;) {
      std::uint64_t number = 0;
      at = std::from_chars(line.data() + at + 2, line.data() + line.size(), number, 16).ptr -
           line.data();
      bytes.put(number);
    }
  }
  return bytes.bytes();
}

bool change_module_ids(std::string& bytes, const Words& from, const Words& to) {
  bool all_known = from.size() == to.size();
  Words names;
  for (const std::string& stem : from) {
    if (stem.size() > checksum_size && !has_word(names, stem.substr(checksum_size)))
      names.push_back(stem.substr(checksum_size));
  }
  for (const std::string& name : names) {
    for (std::size_t at = checksum_size;
         at < bytes.size() && (at = find_text(bytes, name, at)) != std::string::npos; ++at) {
      const std::string stem = bytes.substr(at - checksum_size, checksum_size + name.size());
      if (stem.front() != '_' || stem.find_first_not_of("0123456789abcdef", 1) != checksum_size)
        continue;
      const std::size_t number = std::find(from.begin(), from.end(), stem) - from.begin();
      if (number < std::min(from.size(), to.size()) && to[number].size() == stem.size()) {
        bytes.replace(at - checksum_size, stem.size(), to[number]);
      } else {
        all_known = false;
      }
    }
  }
  return all_known;
}

}  // namespace cukiln
