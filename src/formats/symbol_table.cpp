#include "formats/symbol_table.hpp"

#include <gelf.h>

#include <memory>

#include "base/file.hpp"

namespace cukiln {

Result<> name_addresses(const std::string& path, std::map<std::uint64_t, std::string>& names) {
  const Descriptor file = TRY(open_file(path, O_RDONLY));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr),
                                                elf_end);
  if (!elf) return fail("{} is not an ELF file", path);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr ||
        !(header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
      continue;
    Elf_Data* data = elf_getdata(section, nullptr);
    GElf_Sym symbol{};
    for (int i = 0; gelf_getsym(data, i, &symbol) != nullptr; ++i) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC) continue;
      for (auto inside = names.lower_bound(symbol.st_value);
           inside != names.end() && inside->first - symbol.st_value < symbol.st_size; ++inside) {
        if (const char* name = elf_strptr(elf.get(), header.sh_link, symbol.st_name))
          inside->second = name;
      }
    }
  }
  return {};
}

}  // namespace cukiln
