#include "formats/module_id.hpp"

#include <zlib.h>

#include "base/file.hpp"
#include "base/sha256.hpp"
#include "formats/elf_file.hpp"
#include "hook/protocol.hpp"

namespace cukiln {

constexpr std::string_view no_process = "_99999999";

std::string module_id_stem(std::string_view path, std::string_view file) {
  std::string name(base_name(file));
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !is_name_character(c); }, '_');
  const auto checksum = crc32_z(0, reinterpret_cast<const Bytef*>(path.data()), path.size());
  return fmt::format("_{:08x}_{}_{}_", checksum, name.size(), name);
}

std::string module_id_end_for(std::string_view first_symbol) {
  if (first_symbol.size() <= 8) return std::string(first_symbol);
  return fmt::format("{:08x}", crc32_z(0, reinterpret_cast<const Bytef*>(first_symbol.data()),
                                       first_symbol.size()));
}

std::string neutral_source_path() {
  return fmt::format("{}/{}", hook::neutral_folder, neutral_source);
}

std::string neutral_module_id() {
  return module_id_stem(neutral_source_path(), neutral_source) + "given";
}

Result<std::string> replace_module_id(std::string_view text, std::string_view from,
                                      std::string_view to) {
  std::string result;
  result.reserve(text.size() + text.size() / 64);
  std::size_t done = 0;
  for (std::size_t at = 0; (at = find_text(text, from, done)) != std::string_view::npos;) {
    result.append(text.substr(done, at - done));
    const auto replace_end = [&](const std::string& old_end, const std::string& new_end) {
      if (!result.ends_with(old_end)) return false;
      result.replace(result.size() - old_end.size(), old_end.size(), new_end);
      return true;
    };
    for (const std::string_view kind : {"_INTERNAL", "_GLOBAL__N_"}) {
      replace_end(fmt::format("{}{}", kind.size() + from.size(), kind),
                  fmt::format("{}{}", kind.size() + to.size(), kind));
    }
    const std::string static_mark = fmt::format("__nv_static_{}_", to.size());
    if (replace_end(fmt::format("__nv_static_{}_", from.size()), static_mark) &&
        result.size() > static_mark.size() &&
        is_digit(result[result.size() - static_mark.size() - 1])) {
      return fail("a module id is nested in a mangled name");
    }
    result.append(to);
    done = at + from.size();
  }
  return result.append(text.substr(done));
}

bool holds_process_id(std::string_view id) {
  const Words parts = split(id, '_');
  if (parts.size() < 2 || !parse_number<unsigned>(parts.back())) return false;
  const std::string& checksum = parts[parts.size() - 2];
  return checksum.size() == 8 &&
         checksum.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::string lasting_id_end(std::string_view digits) {
  return fmt::format("{:.8}{}", digits, no_process);
}

void make_exported_ids_unique(std::string& object) {
  const auto file =
      contains(object, no_process) ? ElfFile::read(object) : fail("it has no such id");
  if (!file || file->header.e_type != ET_REL || file->header.e_machine == EM_CUDA) return;
  const std::size_t digits = lasting_id_end("01234567").size() - no_process.size();
  for (const auto& [symbol, entry] : file->symbols(file->symbol_table())) {
    const std::size_t at = symbol.find(no_process, digits);
    if (ELF64_ST_BIND(entry.st_info) == STB_LOCAL || at == std::string::npos ||
        !(contains(symbol, "_GLOBAL__N_") || contains(symbol, "_INTERNAL_")))
      continue;
    const std::string lasting = symbol.substr(at - digits, digits + no_process.size());
    const std::string unique = sha256_hex(random_name()).substr(0, lasting.size());
    for (const auto& [name, header, content] : file->sections) {
      if (header.sh_type == SHT_STRTAB || name.starts_with(".rodata._ZTS"))
        object.replace(header.sh_offset, content.size(), replace_all(content, lasting, unique));
    }
    return;
  }
}

}  // namespace cukiln
