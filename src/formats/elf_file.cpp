#include "formats/elf_file.hpp"

#include <gelf.h>

#include <map>
#include <memory>
#include <numeric>

#include "base/codec.hpp"

namespace cukiln {
namespace {

constexpr std::uint64_t largest_alignment = 1U << 21U;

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
    if (gelf_getshdr(next, &section.header) == nullptr ||
        section.header.sh_addralign > largest_alignment)
      return fail("it is a damaged ELF file");
    if (const Elf_Data* data = elf_rawdata(next, nullptr);
        data != nullptr && data->d_buf != nullptr)
      section.bytes.assign(static_cast<const char*>(data->d_buf), data->d_size);
  }
  if (names >= file.sections.size()) return fail("it is a damaged ELF file");
  for (ElfSection& section : file.sections)
    section.name = name_at(file.sections[names].bytes, section.header.sh_name);
  for (Elf64_Phdr segment{};
       gelf_getphdr(elf.get(), static_cast<int>(file.segments.size()), &segment) != nullptr;)
    file.segments.push_back(segment);
  return file;
}

std::string ElfFile::write() const {
  std::vector<std::size_t> order(sections.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t left, std::size_t right) {
    return sections[left].header.sh_offset < sections[right].header.sh_offset;
  });
  std::string bytes(sizeof header, '\0');
  std::uint64_t old_end = bytes.size();
  std::map<std::uint64_t, std::uint64_t> starts;  // By what they were.
  std::map<std::uint64_t, std::uint64_t> ends;
  const auto place = [&](std::uint64_t& offset, std::uint64_t old_size, std::string_view content,
                         std::uint64_t alignment) {
    const auto padding = [&](std::uint64_t end) { return alignment > 1 ? -end % alignment : 0; };
    const std::uint64_t gap = offset - old_end - padding(old_end);
    bytes.append(padding(bytes.size()) + (gap <= largest_alignment ? gap : 0), '\0');
    old_end = offset + old_size;
    const std::uint64_t old = std::exchange(offset, bytes.size());
    starts.emplace(old, offset);
    ends[old + old_size] = bytes.append(content).size();
  };
  std::map<std::uint64_t, std::uint64_t> placed;
  std::vector<Elf64_Shdr> table(sections.size());
  for (const std::size_t index : order) {
    Elf64_Shdr& entry = table[index] = sections[index].header;
    const bool has_bytes = entry.sh_type != SHT_NOBITS;
    // A cubin for Blackwell has two names for some of its data.
    if (has_bytes && entry.sh_size > 0 && placed.contains(entry.sh_offset)) {
      entry.sh_offset = placed[entry.sh_offset];
      continue;
    }
    const std::uint64_t old = entry.sh_offset;
    place(entry.sh_offset, has_bytes ? entry.sh_size : 0, sections[index].bytes,
          entry.sh_addralign);
    if (has_bytes && entry.sh_size > 0) placed[old] = entry.sh_offset;
    if (has_bytes) entry.sh_size = sections[index].bytes.size();
  }
  Elf64_Ehdr head = header;
  const auto place_table = [&](std::uint64_t& offset, const auto& entries) {
    const std::string_view content(reinterpret_cast<const char*>(entries.data()),
                                   entries.size() * sizeof entries.front());
    if (!entries.empty())
      place(offset, content.size(), content,
            offset % 8 == 0 ? 8 : 1);  // Some ptxas do not align them.
  };
  place_table(head.e_shoff, table);
  place_table(head.e_phoff, segments);
  for (std::size_t index = 0; index < segments.size(); ++index) {
    Elf64_Phdr segment = segments[index];
    const std::uint64_t start = starts[segment.p_offset];
    const std::uint64_t size =
        segment.p_filesz == 0 ? 0 : ends[segment.p_offset + segment.p_filesz] - start;
    segment.p_memsz += size - segment.p_filesz;
    segment.p_filesz = size;
    segment.p_offset = start;
    std::memcpy(&bytes[head.e_phoff + index * sizeof segment], &segment, sizeof segment);
  }
  std::memcpy(bytes.data(), &head, sizeof head);
  return bytes;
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
