#include "debug/shrink/section_data.hpp"

#include "formats/ptx_instruction.hpp"

namespace cukiln {
namespace {

constexpr std::size_t bytes_in_a_row = 64;

// Most of a debug module's text goes through here.
bool decode_bytes(std::string_view list, std::string& bytes) {
  unsigned value = 0;
  unsigned digits = 0;
  for (const char c : list) {
    if (is_digit(c) && digits < 3 && (digits == 0 || value != 0)) {
      value = value * 10 + static_cast<unsigned>(c - '0');
      ++digits;
    } else if (c == ',' && digits > 0 && value < 256) {
      bytes.push_back(static_cast<char>(value));
      value = digits = 0;
    } else if (c != ' ' || digits > 0) {
      return false;
    }
  }
  bytes.push_back(static_cast<char>(value));
  return digits > 0 && value < 256;
}

}  // namespace

Result<SectionData> SectionData::read(const PtxModule& module, std::string_view content) {
  SectionData data(module, content);
  data.bytes_.reserve(content.size() / 3);
  TRY(data.decode(SIZE_MAX));
  return data;
}

Result<const char*> SectionData::decode(std::size_t last) {
  for (std::string_view rest = content_; !rest.empty();) {
    const char* const start = rest.data();
    std::string_view line = take_line(rest);
    line = trim(line.substr(0, line.find('/')));
    if (line.starts_with(".b8 ")) {
      if (!decode_bytes(line.substr(4), bytes_))
        return module_->fault(start, ".b8 takes decimal bytes");
    } else if (starts_with_one_of(line, {".b16 ", ".b32 ", ".b64 "}) && !contains(line, ",")) {
      const std::string_view value = trim(line.substr(5));
      const bool is_number = is_digit(value[0]) || value[0] == '-';
      const auto number = value[0] == '-'
                              ? std::optional<std::uint64_t>(parse_number<std::int64_t>(value))
                              : parse_number<std::uint64_t>(value);
      if (is_number && (!number || (value[0] == '0' && value.size() > 1)))
        return module_->fault(start, "this is no decimal number");
      const std::size_t size = line[2] == '1' ? 2 : line[2] == '3' ? 4 : 8;
      fields_.push_back({bytes_.size(), size, is_number ? "" : value});
      bytes_.append(size, '\0');
      set_number(fields_.back().offset, size, number.value_or(0));
    } else if (line.ends_with(':') && ptx_name_characters.skip(line, 0) + 1 == line.size()) {
      labels_.insert(line.substr(0, line.size() - 1));
    } else if (!line.empty()) {
      return module_->fault(start, "a debug section should have only .b8, .b16, .b32 and .b64");
    }
    if (bytes_.size() > last) return start;
  }
  return content_.data() + content_.size();
}

std::uint64_t SectionData::number(std::size_t offset, std::size_t size) const {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < size && offset < bytes_.size() - std::min(i, bytes_.size()); ++i)
    value |= std::uint64_t{static_cast<unsigned char>(bytes_[offset + i])} << (8 * i);
  return value;
}

void SectionData::set_number(std::size_t offset, std::size_t size, std::uint64_t value) {
  for (std::size_t i = 0; i < size; ++i) bytes_[offset + i] = static_cast<char>(value >> (8 * i));
}

std::span<SectionData::Field> SectionData::fields(std::size_t begin, std::size_t end) {
  const auto from = [&](std::size_t offset) {
    return std::partition_point(fields_.begin(), fields_.end(),
                                [&](const Field& field) { return field.offset < offset; });
  };
  return {from(begin), from(end)};
}

void SectionData::write(std::size_t begin, std::size_t end, std::string& text) {
  const auto write_bytes = [&](std::size_t until) {
    for (std::size_t column = 0; begin < until; ++begin) {
      text += column == 0 ? ".b8 " : ",";
      text += std::to_string(static_cast<unsigned char>(bytes_[begin]));
      column = (column + 1) % bytes_in_a_row;
      if (column == 0 || begin + 1 == until) text += '\n';
    }
  };
  for (const Field& field : fields(begin, end)) {
    write_bytes(field.offset);
    const std::string digits = std::to_string(number(field.offset, field.size));
    text += fmt::format(".b{} {}\n", 8 * field.size, field.symbol.empty() ? digits : field.symbol);
    begin += field.size;
  }
  write_bytes(end);
}

tl::unexpected<Error> SectionData::fault(std::size_t offset, std::string_view what) const {
  return module_->fault(SectionData(*module_, content_).decode(offset).value_or(content_.data()),
                        what);
}

}  // namespace cukiln
