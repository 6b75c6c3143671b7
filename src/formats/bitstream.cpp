#include "formats/bitstream.hpp"

#include <cstring>

namespace cukiln {
namespace {

enum BuiltIn : std::uint8_t {
  end_block,
  enter_block,
  define_abbreviation,
  unabbreviated,
  first_own
};
constexpr unsigned shared_abbreviations_block = 0;
constexpr unsigned widest_field = 32;

}  // namespace

void BitReader::advance(std::uint64_t bits) {
  ok_ = ok_ && bits <= bits_left();
  at_ = ok_ ? at_ + bits : bytes_.size() * 8;
}

std::uint64_t BitReader::fixed(unsigned width) {
  std::uint64_t word = 0;
  if (bytes_.size() - at_ / 8 >= sizeof word) {
    std::memcpy(&word, &bytes_[at_ / 8], sizeof word);
  } else {
    bytes_.copy(reinterpret_cast<char*>(&word), sizeof word, at_ / 8);
  }
  word >>= at_ % 8;
  advance(width);
  return ok_ ? word & ((std::uint64_t{1} << width) - 1) : 0;
}

std::uint64_t BitReader::variable(unsigned width) {
  const std::uint64_t more = std::uint64_t{1} << (width - 1);
  std::uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += width - 1) {
    const std::uint64_t part = fixed(width);
    value |= (part & (more - 1)) << shift;
    if ((part & more) == 0) return value;
  }
  ok_ = false;
  return 0;
}

// Each thing that is counted takes a bit at least.
std::uint64_t BitReader::count() {
  const std::uint64_t value = variable(6);
  ok_ = ok_ && value <= bits_left();
  return ok_ ? value : 0;
}

BitReader::Abbreviation BitReader::read_abbreviation() {
  using Kind = Field::Kind;
  Abbreviation fields;
  for (std::uint64_t left = variable(5); left > 0 && ok_; --left) {
    const std::uint64_t encoding = fixed(1) == 1 ? 0 : fixed(3);
    Field field{static_cast<Kind>(encoding)};
    const bool has_width = field.kind == Kind::fixed || field.kind == Kind::variable;
    if (field.kind == Kind::literal || has_width) field.value = variable(has_width ? 5 : 8);
    if (has_width && field.value == 0) field.kind = Kind::literal;
    ok_ = ok_ && field.kind <= Kind::blob && (!has_width || field.value <= widest_field) &&
          (field.kind != Kind::array || left == 2) &&
          (field.kind != Kind::variable || field.value > 1);
    fields.push_back(field);
  }
  return fields;
}

std::uint64_t BitReader::read_field(const Field& field) {
  constexpr std::string_view characters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
  switch (field.kind) {
    case Field::Kind::literal:
      return field.value;
    case Field::Kind::fixed:
      return fixed(field.value);
    case Field::Kind::variable:
      return variable(field.value);
    case Field::Kind::character:
      return characters[fixed(6)];
    default:
      ok_ = false;
      return 0;
  }
}

void BitReader::read_record(std::uint64_t id) {
  operands.clear();
  blob = {};
  if (id == unabbreviated) {
    code = variable(6);
    for (std::uint64_t left = count(); left > 0; --left) operands.push_back(variable(6));
    return;
  }
  const auto& known = scopes_.back().abbreviations;
  ok_ = ok_ && id - first_own < known.size() && !known[id - first_own].empty();
  if (!ok_) return;
  const Abbreviation& fields = known[id - first_own];
  code = read_field(fields.front());
  for (auto field = fields.begin() + 1; field != fields.end() && ok_; ++field) {
    if (field->kind == Field::Kind::array) {
      ++field;
      for (std::uint64_t left = count(); left > 0; --left) operands.push_back(read_field(*field));
    } else if (field->kind == Field::Kind::blob) {
      const std::uint64_t size = count();
      align();
      blob = bytes_.substr(at_ / 8, size);
      advance(size * 8);
      align();
    } else {
      operands.push_back(read_field(*field));
    }
  }
}

void BitReader::read_shared_abbreviations() {
  enter();
  std::uint64_t block = 0;
  for (std::uint64_t id = 0; (id = fixed(scopes_.back().width)) != end_block;) {
    if (id == define_abbreviation) {
      shared_[block].push_back(read_abbreviation());
    } else {
      read_record(id);
      if (code == 1 && !operands.empty()) block = operands.front();
    }
  }
  align();
  scopes_.pop_back();
}

BitReader::Entry BitReader::next() {
  while (ok_ && (scopes_.size() > 1 || bits_left() >= 64)) {
    const std::uint64_t id = fixed(scopes_.back().width);
    if (id == end_block) {
      align();
      if (scopes_.size() > 1) scopes_.pop_back();
      break;
    }
    if (id == define_abbreviation) {
      scopes_.back().abbreviations.push_back(read_abbreviation());
    } else if (id != enter_block) {
      read_record(id);
      if (ok_) return Entry::record;
    } else if ((code = variable(8)) == shared_abbreviations_block) {
      read_shared_abbreviations();
    } else {
      return Entry::block;
    }
  }
  return Entry::end;
}

void BitReader::enter() {
  const std::uint64_t width = variable(4);
  ok_ = ok_ && width > 0 && width <= widest_field;
  align();
  advance(32);
  scopes_.push_back({ok_ ? static_cast<unsigned>(width) : 2, shared_[code]});
}

void BitReader::skip() {
  variable(4);
  align();
  advance(fixed(32) * 32);
}

void BitWriter::fixed(std::uint32_t value, unsigned width) {
  pending_ |= std::uint64_t{value} << pending_bits_;
  if ((pending_bits_ += width) < 32) return;
  bytes_.append(reinterpret_cast<const char*>(&pending_), 4);
  pending_ >>= 32U;
  pending_bits_ -= 32;
}

void BitWriter::variable(std::uint64_t value, unsigned width) {
  const std::uint32_t more = 1U << (width - 1);
  for (; value >= more; value >>= width - 1) fixed((value & (more - 1)) | more, width);
  fixed(value, width);
}

void BitWriter::align() {
  if (pending_bits_ > 0) fixed(0, 32 - pending_bits_);
}

void BitWriter::enter(unsigned block) {
  identify(enter_block);
  variable(block, 8);
  variable(3, 4);
  align();
  lengths_.push_back(bytes_.size());
  fixed(0, 32);
}

void BitWriter::leave() {
  identify(end_block);
  align();
  const std::uint32_t words = (bytes_.size() - lengths_.back()) / 4 - 1;
  std::memcpy(&bytes_[lengths_.back()], &words, sizeof words);
  lengths_.pop_back();
}

void BitWriter::record(unsigned code, std::span<const std::uint64_t> operands) {
  identify(unabbreviated);
  variable(code, 6);
  variable(operands.size(), 6);
  for (const std::uint64_t operand : operands) variable(operand, 6);
}

void BitWriter::record_with_blob(unsigned code, const Numbers& operands, std::string_view blob) {
  constexpr unsigned blob_encoding = 5;
  Numbers literals = operands;
  literals.insert(literals.begin(), code);
  identify(define_abbreviation);
  variable(literals.size() + 1, 5);
  for (const std::uint64_t literal : literals) {
    fixed(1, 1);
    variable(literal, 8);
  }
  fixed(0, 1);
  fixed(blob_encoding, 3);
  identify(first_own);
  variable(blob.size(), 6);
  align();
  bytes_.append(blob).append(-blob.size() % 4, '\0');
}

std::string BitWriter::bytes() && {
  align();
  return std::move(bytes_);
}

}  // namespace cukiln
