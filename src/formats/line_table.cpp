#include "formats/line_table.hpp"

#include <llvm/Support/LEB128.h>

#include <set>

#include "base/codec.hpp"

namespace cukiln {
namespace {

enum Opcode : std::uint8_t {
  extended,
  copy,
  advance_offset,
  advance_line,
  set_file,
  add_constant_offset = 8,
  add_fixed_offset
};
enum Extended : std::uint8_t { end_sequence = 1, set_address, inlined_call = 0x90 };

class Cursor : public Decoder {
 public:
  using Decoder::Decoder;

  std::uint64_t number() { return leb128(llvm::decodeULEB128); }
  std::int64_t signed_number() { return leb128(llvm::decodeSLEB128); }
  std::string text() {
    const std::string_view whole = take(std::min(rest().find('\0'), rest().size()) + 1);
    return std::string(whole.substr(0, whole.size() - 1));
  }

 private:
  template <class Number>
  Number leb128(Number (*decode)(const std::uint8_t*, unsigned*, const std::uint8_t*,
                                 const char**)) {
    constexpr std::size_t longest = 9;
    const auto* start = reinterpret_cast<const std::uint8_t*>(rest().data());
    unsigned size = 0;
    const char* error = nullptr;
    const Number value =
        rest().empty() ? 0 : decode(start, &size, start + std::min(rest().size(), longest), &error);
    take(error == nullptr && size > 0 ? size : rest().size() + 1);
    return value;
  }
};

// The places in the section that hold the function's address.
std::set<std::uint64_t> mentions_of(const ElfFile& cubin, std::string_view section,
                                    std::string_view function) {
  const std::vector<ElfSymbol> symbols = cubin.symbols(cubin.symbol_table());
  std::set<std::uint64_t> places;
  for (const std::string_view prefix : {".rel", ".rela"}) {
    const ElfSection* relocations = cubin.find(fmt::format("{}{}", prefix, section));
    if (relocations == nullptr) continue;
    for (Decoder decoder(relocations->bytes); decoder.has_more();) {
      const auto entry = decoder.get<Elf64_Rel>();
      if (prefix == ".rela") decoder.get<Elf64_Sxword>();
      const std::size_t symbol = ELF64_R_SYM(entry.r_info);
      if (symbol < symbols.size() && symbols[symbol].name == function)
        places.insert(entry.r_offset);
    }
  }
  return places;
}

class UnitReader {
 public:
  UnitReader(std::string_view section, std::string_view names,
             const std::set<std::uint64_t>& wanted)
      : section_(section), names_(names), wanted_(wanted) {}

  Result<LineTable> read(std::string_view unit) {
    Cursor program(unit);
    const auto version = program.get<std::uint16_t>();
    const bool has_header = read_header(Cursor(program.take(program.get<std::uint32_t>())));
    // CUDA 13.5 writes DWARF 3, whose header is that of DWARF 2.
    if (version < 2 || version > 3 || !has_header)
      return fail("its line table has an unknown layout");
    while (program.has_more() && !is_done_) step(program);
    if (!program.ok()) return fail("its line table is damaged");
    if (!is_done_) table_.rows.clear();
    return std::move(table_);
  }

 private:
  bool read_header(Cursor header) {
    header.take(2);  // An instruction's least size, which is 1, and whether rows are statements.
    line_base_ = header.get<std::int8_t>();  // NOLINT(bugprone-signed-char-misuse)
    line_range_ = header.get<std::uint8_t>();
    operand_counts_ = header.take(std::max<std::size_t>(header.get<std::uint8_t>(), 1) - 1);
    Words folders{""};
    for (std::string folder; !(folder = header.text()).empty();) folders.push_back(folder + "/");
    for (std::string name; !(name = header.text()).empty();) {
      const std::uint64_t folder = header.number();
      header.number();  // Its time and its size.
      header.number();
      table_.files.push_back(folder < folders.size() && name[0] != '/' ? folders[folder] + name
                                                                       : name);
    }
    if (header.has_more())
      names_.remove_prefix(std::min<std::size_t>(header.get<std::uint32_t>(), names_.size()));
    return header.ok() && line_range_ != 0;
  }

  void step(Cursor& program) {
    const std::size_t first_special = operand_counts_.size() + 1;
    const auto opcode = program.get<std::uint8_t>();
    if (opcode >= first_special) {
      row_.offset += (opcode - first_special) / line_range_;
      row_.line += line_base_ + (opcode - first_special) % line_range_;
      return add_row();
    }
    switch (opcode) {
      case extended:
        return extended_step(Cursor(program.take(program.number())));
      case copy:
        return add_row();
      case advance_offset:
        row_.offset += program.number();
        return;
      case advance_line:
        row_.line += program.signed_number();
        return;
      case set_file:
        row_.file = program.number();
        return;
      case add_constant_offset:
        row_.offset += (255 - first_special) / line_range_;
        return;
      case add_fixed_offset:
        row_.offset += program.get<std::uint16_t>();
        return;
      default:
        for (char left = operand_counts_[opcode - 1]; left > 0; --left) program.number();
    }
  }

  void extended_step(Cursor operands) {
    const auto opcode = operands.get<std::uint8_t>();
    if (opcode == set_address) {
      is_wanted_ = wanted_.contains(operands.rest().data() - section_.data());
    } else if (opcode == end_sequence) {
      is_done_ = is_wanted_;
      row_ = {.file = 1, .line = 1};
    } else if (opcode == inlined_call) {
      row_.caller = operands.number();
      const std::string_view name = names_.substr(std::min(operands.number(), names_.size()));
      row_.function = row_.caller != 0 ? name.substr(0, name.find('\0')) : "";
    }
  }

  void add_row() {
    if (!is_wanted_) return;
    if (row_.caller > table_.rows.size()) row_.caller = 0;
    table_.rows.push_back(row_);
  }

  std::string_view section_;
  std::string_view names_;
  const std::set<std::uint64_t>& wanted_;
  std::string_view operand_counts_;
  int line_base_ = 0;
  unsigned line_range_ = 0;
  LineTable table_;
  LineRow row_{.file = 1, .line = 1};
  bool is_wanted_ = false;
  bool is_done_ = false;
};

}  // namespace

const LineRow* LineTable::row_at(std::uint64_t offset) const {
  const auto after = std::partition_point(rows.begin(), rows.end(),
                                          [&](const LineRow& row) { return row.offset <= offset; });
  return after != rows.begin() ? &*(after - 1) : nullptr;
}

Result<LineTable> read_line_table(const ElfFile& cubin, std::string_view section,
                                  std::string_view function) {
  const ElfSection* lines = cubin.find(section);
  if (lines == nullptr) return LineTable{};
  const ElfSection* names = cubin.find(".debug_str");
  const std::set<std::uint64_t> wanted = mentions_of(cubin, section, function);
  for (Decoder units(lines->bytes); units.has_more();) {
    UnitReader reader(lines->bytes, names != nullptr ? std::string_view(names->bytes) : "", wanted);
    LineTable table = TRY(reader.read(units.take(units.get<std::uint32_t>())));
    if (!table.rows.empty()) return table;
  }
  return LineTable{};
}

}  // namespace cukiln
