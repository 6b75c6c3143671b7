#include "formats/elf_file.hpp"

#include <gelf.h>

#include <memory>

#include "base/codec.hpp"

namespace cukiln {
namespace {

std::string name_at(std::string_view table, std::size_t offset) {
  table.remove_prefix(std::min(offset, table.size()));
  return std::string(table.substr(0, table.find('\0')));
}

}  // namespace

Result<ElfFile> ElfFile::read(std::string_view image) {
  std::string copy(image);
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(copy.data(), copy.size()), elf_end);
  ElfFile file;
  std::size_t names = 0;
  if (!elf || gelf_getclass(elf.get()) != ELFCLASS64 ||
      gelf_getehdr(elf.get(), &file.header) == nullptr || elf_getshdrstrndx(elf.get(), &names) != 0)
    return fail("it is not a 64-bit ELF file");
  file.sections.emplace_back();
  for (Elf_Scn* next = nullptr; (next = elf_nextscn(elf.get(), next)) != nullptr;) {
    ElfSection& section = file.sections.emplace_back();
    if (gelf_getshdr(next, &section.header) == nullptr) return fail("it is a damaged ELF file");
    if (const Elf_Data* data = elf_rawdata(next, nullptr);
        data != nullptr && data->d_buf != nullptr)
      section.bytes.assign(static_cast<const char*>(data->d_buf), data->d_size);
  }
  if (names >= file.sections.size()) return fail("it is a damaged ELF file");
  for (ElfSection& section : file.sections)
    section.name = name_at(file.sections[names].bytes, section.header.sh_name);
  return file;
}

const ElfSection* ElfFile::find(std::string_view name) const {
  const auto found = std::find_if(sections.begin(), sections.end(),
                                  [&](const ElfSection& section) { return section.name == name; });
  return found == sections.end() ? nullptr : &*found;
}

std::size_t ElfFile::symbol_table() const {
  return std::find_if(
             sections.begin(), sections.end(),
             [](const ElfSection& section) { return section.header.sh_type == SHT_SYMTAB; }) -
         sections.begin();
}

std::vector<ElfSymbol> ElfFile::symbols(std::size_t table) const {
  std::vector<ElfSymbol> found;
  if (table >= sections.size() || sections[table].header.sh_link >= sections.size()) return found;
  for (Decoder decoder(sections[table].bytes); decoder.has_more();) {
    const auto entry = decoder.get<Elf64_Sym>();
    const bool names_section =
        ELF64_ST_TYPE(entry.st_info) == STT_SECTION && entry.st_shndx < sections.size();
    found.push_back({names_section
                         ? sections[entry.st_shndx].name
                         : name_at(sections[sections[table].header.sh_link].bytes, entry.st_name),
                     entry});
  }
  return found;
}

}  // namespace cukiln
