#include "debug/shrink/dwarf_entries.hpp"

#include <llvm/BinaryFormat/Dwarf.h>
#include <llvm/Support/LEB128.h>

namespace cukiln {
namespace {

namespace dwarf = llvm::dwarf;

class Cursor {
 public:
  Cursor(const SectionData& data, std::size_t at) : data_(data), at_(at) {}
  [[nodiscard]] std::size_t at() const { return at_; }
  [[nodiscard]] bool has_more() const { return at_ < data_.bytes().size(); }
  [[nodiscard]] bool overran() const { return at_ > data_.bytes().size(); }

  void skip(std::uint64_t size) { at_ += std::min<std::uint64_t>(size, data_.bytes().size() + 1); }
  void skip_string() {
    at_ = std::max(at_, std::min(data_.bytes().find('\0', at_), data_.bytes().size())) + 1;
  }
  std::uint64_t fixed(std::size_t size) {
    return data_.number(std::exchange(at_, at_ + size), size);
  }
  std::uint64_t variable() {
    const std::size_t size = data_.bytes().size();
    const auto* bytes = reinterpret_cast<const std::uint8_t*>(data_.bytes().data());
    const std::uint64_t value =
        llvm::decodeULEB128(bytes + std::min(at_, size), nullptr, bytes + size);
    // A signed number is passed over in the same way, though it may not fit.
    while (fixed(1) >= 0x80) {
    }
    return value;
  }

 private:
  const SectionData& data_;
  std::size_t at_;
};

struct Abbreviation {
  std::uint64_t tag = 0;
  bool has_children = false;
  std::vector<std::uint64_t> forms;
};

Result<std::map<std::uint64_t, Abbreviation>> read_abbreviations(const SectionData& data) {
  std::map<std::uint64_t, Abbreviation> all;
  Cursor cursor(data, 0);
  while (const std::uint64_t code = cursor.variable()) {
    Abbreviation& one = all[code] = {cursor.variable(), cursor.fixed(1) != 0, {}};
    for (;;) {
      const std::uint64_t attribute = cursor.variable();
      const std::uint64_t form = cursor.variable();
      if (attribute == 0) break;
      if (attribute == dwarf::DW_AT_sibling)
        return data.fault(cursor.at() - 1, "DW_AT_sibling is not supported");
      one.forms.push_back(form);
    }
  }
  if (cursor.overran()) return data.fault(cursor.at(), "the abbreviations have no end");
  return all;
}

bool skip_value(std::uint64_t form, Cursor& cursor) {
  switch (form) {
    case dwarf::DW_FORM_flag_present:
      break;
    case dwarf::DW_FORM_data1:
    case dwarf::DW_FORM_flag:
      cursor.skip(1);
      break;
    case dwarf::DW_FORM_data2:
      cursor.skip(2);
      break;
    case dwarf::DW_FORM_data4:
    case dwarf::DW_FORM_ref4:
    case dwarf::DW_FORM_strp:
    case dwarf::DW_FORM_sec_offset:
      cursor.skip(4);
      break;
    case dwarf::DW_FORM_addr:
    case dwarf::DW_FORM_data8:
      cursor.skip(8);
      break;
    case dwarf::DW_FORM_sdata:
    case dwarf::DW_FORM_udata:
      cursor.variable();
      break;
    case dwarf::DW_FORM_string:
      cursor.skip_string();
      break;
    case dwarf::DW_FORM_block1:
      cursor.skip(cursor.fixed(1));
      break;
    case dwarf::DW_FORM_block2:
      cursor.skip(cursor.fixed(2));
      break;
    case dwarf::DW_FORM_block4:
      cursor.skip(cursor.fixed(4));
      break;
    case dwarf::DW_FORM_block:
    case dwarf::DW_FORM_exprloc:
      cursor.skip(cursor.variable());
      break;
    default:
      return false;
  }
  return true;
}

Result<> resolve_references(SectionData& info, DwarfEntries& entries) {
  for (DwarfReference& reference : entries.references) {
    const std::uint64_t offset = info.number(reference.offset, 4);
    const auto found =
        std::partition_point(entries.list.begin(), entries.list.end(),
                             [&](const DwarfEntry& entry) { return entry.begin < offset; });
    if (found == entries.list.end() || found->begin != offset)
      return info.fault(reference.offset, "a reference names no entry");
    reference.target = static_cast<std::uint32_t>(found - entries.list.begin());
  }
  for (const DwarfEntry& entry : entries.list) {
    const auto fields = info.fields(entry.begin, entry.end);
    if (!fields.empty() && fields.back().offset + fields.back().size > entry.end)
      return info.fault(fields.back().offset, "a value crosses the end of its entry");
  }
  return {};
}

}  // namespace

Result<DwarfEntries> read_dwarf_entries(SectionData& info, const SectionData& abbreviations) {
  const auto known = TRY(read_abbreviations(abbreviations));
  const std::uint64_t version = info.number(4, 2);
  if (info.number(0, 4) + 4 != info.bytes().size() || version < 2 || version > 4 ||
      info.number(dwarf_header_size - 1, 1) != 8) {
    return info.fault(0, ".debug_info should be one 64-bit unit of DWARF 2 to 4");
  }
  DwarfEntries entries;
  std::uint32_t parent = no_entry;
  Cursor cursor(info, dwarf_header_size);
  while (cursor.has_more() && (parent != no_entry || entries.list.empty())) {
    const std::size_t begin = cursor.at();
    const std::uint64_t code = cursor.variable();
    const auto index = static_cast<std::uint32_t>(entries.list.size());
    if (code == 0 && parent != no_entry) {
      entries.list[parent].after_children = index;
      parent = entries.list[parent].parent;
      continue;
    }
    const auto found = known.find(code);
    if (found == known.end()) return info.fault(begin, "an entry has an unknown abbreviation");
    const auto first_reference = static_cast<std::uint32_t>(entries.references.size());
    for (const std::uint64_t form : found->second.forms) {
      if (form == dwarf::DW_FORM_ref4) entries.references.push_back({cursor.at()});
      if (!skip_value(form, cursor))
        return info.fault(begin, fmt::format("DWARF form {:#x} is not supported", form));
      if (cursor.overran()) break;
    }
    if (cursor.overran()) return info.fault(begin, "an entry runs past the end of its section");
    entries.list.push_back({begin, cursor.at(), found->second.tag, found->second.has_children,
                            parent, index + 1, first_reference,
                            static_cast<std::uint32_t>(entries.references.size())});
    if (found->second.has_children) parent = index;
  }
  if (parent != no_entry || entries.list.empty() ||
      info.bytes().find_first_not_of('\0', cursor.at()) != std::string_view::npos)
    return info.fault(cursor.at(), "the unit does not end with its section");
  TRY(resolve_references(info, entries));
  return entries;
}

}  // namespace cukiln
