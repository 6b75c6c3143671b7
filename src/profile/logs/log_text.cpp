#include "profile/logs/log_text.hpp"

#include <zlib.h>

namespace cukiln {
namespace {

constexpr std::string_view blanks = " \t";

Result<std::string> unpack_gzip(std::string_view packed) {
  z_stream stream{};
  if (inflateInit2(&stream, MAX_WBITS + 16) != Z_OK) return fail("zlib cannot start");
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(packed.data()));
  stream.avail_in = static_cast<uInt>(std::min<std::size_t>(packed.size(), UINT32_MAX));
  std::string text;
  std::vector<char> chunk(std::size_t{1} << 20U);
  for (int status = Z_OK; status == Z_OK && text.size() <= largest_log;) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = static_cast<uInt>(chunk.size());
    status = inflate(&stream, Z_NO_FLUSH);
    text.append(chunk.data(), chunk.size() - stream.avail_out);
    if (status == Z_STREAM_END && stream.avail_in > 0) status = inflateReset(&stream);
  }
  inflateEnd(&stream);
  if (text.empty()) return fail("it is gzipped, and empty or damaged from its start");
  return text;
}

// What PowerShell's `>` writes. A surrogate becomes '?'.
std::string from_utf16(std::string_view bytes, bool little_endian) {
  std::string text;
  for (std::size_t i = 2; i + 1 < bytes.size(); i += 2) {
    const unsigned unit = static_cast<unsigned char>(bytes[little_endian ? i + 1 : i]) * 256U +
                          static_cast<unsigned char>(bytes[little_endian ? i : i + 1]);
    if (unit < 0x80 || (unit >= 0xD800 && unit < 0xE000)) {
      text.push_back(unit < 0x80 ? static_cast<char>(unit) : '?');
      continue;
    }
    if (unit >= 0x800) text.push_back(static_cast<char>(0xE0U | unit >> 12U));
    text.push_back(static_cast<char>((unit >= 0x800 ? 0x80U : 0xC0U) | (unit >> 6U & 0x3FU)));
    text.push_back(static_cast<char>(0x80U | (unit & 0x3FU)));
  }
  return text;
}

// The index after the escape sequence at `at`: CSI, OSC, a character set, or a single letter.
std::size_t after_escape(std::string_view line, std::size_t at) {
  const char type = ++at < line.size() ? line[at++] : '\0';
  if (type == ']') {
    const std::size_t end = std::min(line.find_first_of("\a\x1b", at), line.size());
    return end < line.size() && line[end] == '\x1b' ? end + 2 : end + 1;
  }
  while (type == '[' && at < line.size() && line[at] < '@') ++at;
  return type == '[' || type == '(' ? at + 1 : at;
}

}  // namespace

Result<std::string> decode_log(std::string bytes) {
  if (bytes.starts_with("\x1f\x8b")) bytes = TRY(unpack_gzip(bytes));
  if (bytes.size() > largest_log) return fail("it holds more than {}", format_size(largest_log));
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    return from_utf16(bytes, bytes[0] == '\xFF');
  if (bytes.starts_with(byte_order_mark)) bytes.erase(0, byte_order_mark.size());
  return bytes;
}

std::string take_clean_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  line = line.substr(0, line.find('\r'));
  text.remove_prefix(line.size());
  while (text.starts_with('\r')) text.remove_prefix(1);
  if (text.starts_with('\n')) text.remove_prefix(1);

  std::string clean;
  for (std::size_t at = 0; at < line.size();) {
    const std::size_t escape = std::min(line.find('\x1b', at), line.size());
    clean.append(line.substr(at, escape - at));
    at = escape < line.size() ? after_escape(line, escape) : escape;
  }
  // Web pages give a no-break space for each space that they keep.
  return contains(clean, "\xC2\xA0") ? replace_all(clean, "\xC2\xA0", " ") : clean;
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (std::size_t at = 0; (at = line.find_first_not_of(blanks, at)) != std::string_view::npos;) {
    words.push_back(line.substr(at, line.find_first_of(blanks, at) - at));
    at += words.back().size();
  }
  return words;
}

std::string_view LinePrefix::strip(std::string_view line) const {
  if (line.starts_with(example_)) return line.substr(example_.size());
  if (!trim(std::string_view(example_).substr(example_.size() - 1)).empty())
    return line.substr(std::min(line.size(), example_.size()));
  std::size_t at = 0;
  for (std::size_t count = words_of(example_).size(); count > 0; --count)
    at = line.find_first_of(blanks, line.find_first_not_of(blanks, at));
  return line.substr(std::min(at, line.size()));
}

}  // namespace cukiln
