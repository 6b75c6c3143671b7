// A 64-bit ELF file, of the host or the device, read whole.
#pragma once

#include <elf.h>

#include <vector>

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

struct ElfSection {
  std::string name;
  Elf64_Shdr header{};
  std::string bytes{};
};

struct ElfSymbol {
  std::string name;
  Elf64_Sym entry{};
};

struct ElfFile {
  Elf64_Ehdr header{};
  std::vector<ElfSection> sections;  // By index, so the first is empty.
  std::vector<Elf64_Phdr> segments;

  static Result<ElfFile> read(std::string_view image);
  // With the sections in the order of their offsets, and the gaps between them, so that one whose
  // size has changed gives what the assembler would have written. libelf has an order of its own.
  [[nodiscard]] std::string write() const;
  // Null if there is none.
  [[nodiscard]] const ElfSection* find(std::string_view name) const;
  // By index, from the symbol table that is that section.
  [[nodiscard]] std::vector<ElfSymbol> symbols(std::size_t table) const;
  [[nodiscard]] std::size_t symbol_table() const;
};

}  // namespace cukiln
