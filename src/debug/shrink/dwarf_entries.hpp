// The entries of a .debug_info section with one unit, in DWARF 2 to 4.
#pragma once

#include "debug/shrink/section_data.hpp"

namespace cukiln {

constexpr std::uint32_t no_entry = UINT32_MAX;
constexpr std::size_t dwarf_header_size = 11;

struct DwarfEntry {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::uint64_t tag = 0;
  bool has_children = false;
  std::uint32_t parent = no_entry;
  std::uint32_t after_children = 0;  // The index that follows its last descendant.
  std::uint32_t first_reference = 0;
  std::uint32_t last_reference = 0;  // Exclusive.
};

struct DwarfReference {
  std::size_t offset = 0;  // Of its four bytes.
  std::uint32_t target = no_entry;
};

struct DwarfEntries {
  std::vector<DwarfEntry> list;
  std::vector<DwarfReference> references;

  [[nodiscard]] std::span<const DwarfReference> references_of(const DwarfEntry& entry) const {
    return std::span(references)
        .subspan(entry.first_reference, entry.last_reference - entry.first_reference);
  }
};

// Refuses forms whose meaning would change when entries move.
Result<DwarfEntries> read_dwarf_entries(SectionData& info, const SectionData& abbreviations);

}  // namespace cukiln
