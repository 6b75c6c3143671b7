// LLVM's bitstream container: nested blocks of records, each a code and a list of numbers.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cukiln {

using Numbers = std::vector<std::uint64_t>;

// After damage, ok() is false, every number is zero and every block ends.
class BitReader {
 public:
  enum class Entry : std::uint8_t { end, block, record };

  explicit BitReader(std::string_view bytes) : bytes_(bytes) {}

  std::uint64_t fixed(unsigned width);
  std::uint64_t variable(unsigned width);
  // After a block, call enter or skip. Blocks of shared abbreviations are taken in passing.
  Entry next();
  void enter();
  void skip();
  [[nodiscard]] bool ok() const { return ok_; }

  unsigned code = 0;  // Of the last record, or the id of the last block.
  Numbers operands;
  std::string_view blob;

 private:
  struct Field {
    enum class Kind : std::uint8_t { literal, fixed, variable, array, character, blob };
    Kind kind;
    std::uint64_t value = 0;
  };
  using Abbreviation = std::vector<Field>;
  struct Scope {
    unsigned width;
    std::vector<Abbreviation> abbreviations{};
  };

  [[nodiscard]] std::uint64_t bits_left() const { return bytes_.size() * 8 - at_; }
  void advance(std::uint64_t bits);
  void align() { advance(-at_ % 32); }
  std::uint64_t count();
  Abbreviation read_abbreviation();
  std::uint64_t read_field(const Field& field);
  void read_record(std::uint64_t id);
  void read_shared_abbreviations();

  std::string_view bytes_;
  std::uint64_t at_ = 0;
  bool ok_ = true;
  std::vector<Scope> scopes_{{2}};
  std::map<std::uint64_t, std::vector<Abbreviation>> shared_;
};

// It uses abbreviations only where a blob needs one.
class BitWriter {
 public:
  void fixed(std::uint32_t value, unsigned width);
  void variable(std::uint64_t value, unsigned width);
  void enter(unsigned block);
  void leave();
  void record(unsigned code, std::span<const std::uint64_t> operands = {});
  // At most once in a block.
  void record_with_blob(unsigned code, const Numbers& operands, std::string_view blob);
  // Padded to whole words.
  std::string bytes() &&;

 private:
  void align();
  void identify(unsigned id) { fixed(id, lengths_.empty() ? 2 : 3); }

  std::string bytes_;
  std::uint64_t pending_ = 0;
  unsigned pending_bits_ = 0;
  std::vector<std::size_t> lengths_;  // Where those of the open blocks go.
};

}  // namespace cukiln
