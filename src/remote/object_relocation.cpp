#include "base/codec.hpp"
#include "formats/elf_file.hpp"
#include "remote/relocation.hpp"

namespace cukiln {
namespace {

template <class Record>
Record record_at(std::string_view bytes, std::uint64_t offset) {
  Decoder decoder(bytes);
  decoder.take(offset);
  return decoder.get<Record>();
}

// Calls `change` on each record of a table, in place.
template <class Record>
Result<> change_records(std::string& table, const std::function<Result<>(Record&)>& change) {
  for (std::size_t at = 0; at + sizeof(Record) <= table.size(); at += sizeof(Record)) {
    auto record = record_at<Record>(table, at);
    TRY(change(record));
    std::memcpy(&table[at], &record, sizeof record);
  }
  return {};
}

Result<ElfFile> read_object(std::string_view bytes) {
  ElfFile object = TRY(ElfFile::read(bytes));
  if (object.header.e_ident[EI_DATA] != ELFDATA2LSB || object.header.e_type != ET_REL ||
      object.header.e_shnum == 0 || !object.segments.empty())
    return fail("the host object is not plain ELF, or has over 65,279 sections");
  for (const ElfSection& section : object.sections) {
    if ((section.header.sh_flags & SHF_COMPRESSED) != 0 || section.header.sh_type == SHT_REL ||
        starts_with_one_of(section.name, {".gnu.lto_", ".llvm.lto", ".llvmbc", ".zdebug"})) {
      return fail("the host object has compressed sections or intermediate code");
    }
    if (section.header.sh_type != SHT_NOBITS && section.bytes.size() != section.header.sh_size)
      return fail("the host object is damaged");
  }
  return object;
}

// In an object, every reference to a section's content is a symbol or a relocation.
Result<> move_references(ElfFile& object, std::size_t target,
                         const std::function<Result<std::uint64_t>(std::uint64_t)>& new_offset) {
  for (ElfSection& section : object.sections) {
    if (section.header.sh_type != SHT_RELA) continue;
    if (section.header.sh_info == target || section.header.sh_link >= object.sections.size())
      return fail("the host object's relocations have an unknown form");
    const std::string& symbols = object.sections[section.header.sh_link].bytes;
    TRY(change_records<Elf64_Rela>(section.bytes, [&](Elf64_Rela& relocation) -> Result<> {
      const auto symbol =
          record_at<Elf64_Sym>(symbols, ELF64_R_SYM(relocation.r_info) * sizeof(Elf64_Sym));
      if (symbol.st_shndx != target) return {};
      const std::uint64_t place = TRY(new_offset(symbol.st_value + relocation.r_addend));
      relocation.r_addend = static_cast<std::int64_t>(place - TRY(new_offset(symbol.st_value)));
      return {};
    }));
  }
  for (ElfSection& section : object.sections) {
    if (section.header.sh_type != SHT_SYMTAB) continue;
    TRY(change_records<Elf64_Sym>(section.bytes, [&](Elf64_Sym& symbol) -> Result<> {
      if (symbol.st_shndx == target) symbol.st_value = TRY(new_offset(symbol.st_value));
      return {};
    }));
  }
  return {};
}

Result<> move_debug_strings(ElfFile& object, std::size_t index, const PathChange& move) {
  const std::string& before = object.sections[index].bytes;
  std::string after;
  std::map<std::uint64_t, std::uint64_t> offsets;
  for (std::size_t at = 0; at < before.size();) {
    const std::string_view text = &before[at];
    offsets[at] = after.size();
    after.append(move(text)).push_back('\0');
    at += text.size() + 1;
  }
  if (after == before) return {};
  object.sections[index].bytes = std::move(after);
  return move_references(object, index, [&](std::uint64_t offset) -> Result<std::uint64_t> {
    const auto found = offsets.find(offset);
    if (found == offsets.end()) return fail("the host object's debug strings overlap");
    return found->second;
  });
}

}  // namespace

Result<std::string> rewrite_object(std::string_view object, const Digest& expected,
                                   std::string_view fat_binary, const PathChange& move) {
  ElfFile parsed = TRY(read_object(object));
  Digest found;
  for (std::size_t index = 0; index < parsed.sections.size(); ++index) {
    ElfSection& section = parsed.sections[index];
    if (is_one_of(section.name, {".debug_str", ".debug_line_str"})) {
      TRY(move_debug_strings(parsed, index, move));
    } else if (is_one_of(section.name, {".nv_fatbin", "__nv_relfatbin"})) {
      if (found != Digest{}) return fail("the host object has several fat binaries");
      found = digest_of(section.bytes);
      section.bytes = fat_binary;
      // Code refers to its start with the small negative addend of a relative address.
      TRY(move_references(parsed, index, [](std::uint64_t offset) -> Result<std::uint64_t> {
        if (static_cast<std::int64_t>(offset) > 0)
          return fail("the host object points into its fat binary");
        return offset;
      }));
    }
  }
  if (found != expected) return fail("the host object does not hold its fat binary as it is");
  return parsed.write();
}

}  // namespace cukiln
