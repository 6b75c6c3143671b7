#include "formats/comparison.hpp"

#include <map>

#include "base/codec.hpp"
#include "formats/elf_file.hpp"
#include "formats/fat_binary.hpp"
#include "formats/ptx_module.hpp"

namespace cukiln {
namespace {

constexpr std::size_t instruction_size = 16;

struct Part {
  enum class Form : std::uint8_t { text, data, instructions };
  Form form = Form::text;
  std::string content{};
};
using Parts = std::map<std::string, Part>;

// nvcc names its temporary files after its process id, and with --keep after the source.
std::string without_temporary_names(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    std::string line(take_line(text));
    for (std::size_t at = 0; (at = line.find("tmpxft_")) != std::string::npos;) {
      const std::size_t start = line.find_last_of(" \t\"'=(", at) + 1;
      const std::size_t end =
          std::min(line.size(), line.find_first_not_of("0123456789abcdef_", at + 7));
      line.replace(start, end - start, "<temporary>");
    }
    if (!contains(line, "Compile time = ")) result.append(line).push_back('\n');
  }
  return result;
}

std::string lasting_name(const std::string& symbol) {
  return symbol.starts_with("_GLOBAL__sub_I_") ? "_GLOBAL__sub_I_" : symbol;
}

void add_parts(std::string_view bytes, const std::string& place, Parts& parts);

void add_symbols(const ElfFile& file, std::size_t table, const std::string& place, Parts& parts) {
  for (const auto& [name, entry] : file.symbols(table)) {
    const unsigned type = ELF64_ST_TYPE(entry.st_info);
    if (name.empty() || type == STT_FILE || type == STT_SECTION) continue;
    const std::string section =
        entry.st_shndx < file.sections.size() ? file.sections[entry.st_shndx].name : "";
    parts[fmt::format("{}the symbol {}", place, lasting_name(name))].content +=
        fmt::format("kind {:#x} {:#x}, {} bytes at {}+{}\n", entry.st_info, entry.st_other,
                    contains(section, "fatbin") ? 0 : entry.st_size, section, entry.st_value);
  }
}

std::string relocations_of(const ElfFile& file, const ElfSection& section) {
  const std::vector<ElfSymbol> symbols = file.symbols(section.header.sh_link);
  Words lines;
  for (Decoder decoder(section.bytes); decoder.has_more();) {
    const auto relocation = decoder.get<Elf64_Rel>();
    const std::int64_t addend =
        section.header.sh_type == SHT_RELA ? decoder.get<std::int64_t>() : 0;
    const std::size_t symbol = ELF64_R_SYM(relocation.r_info);
    lines.push_back(fmt::format(
        "{:#010x} kind {} to {}{:+}", relocation.r_offset, ELF64_R_TYPE(relocation.r_info),
        symbol < symbols.size() ? lasting_name(symbols[symbol].name) : "", addend));
  }
  std::sort(lines.begin(), lines.end());
  return join(lines, "\n");
}

void add_elf_parts(const ElfFile& file, const std::string& place, Parts& parts) {
  const bool is_device = file.header.e_machine == EM_CUDA;
  parts[place + "the header"].content =
      fmt::format("kind {}, flags {:#x}", file.header.e_type, file.header.e_flags);
  for (std::size_t index = 1; index < file.sections.size(); ++index) {
    const ElfSection& section = file.sections[index];
    const auto& [name, header, bytes] = section;
    // These hold temporary names, or numbers that the other sections' order decides.
    if (header.sh_type == SHT_STRTAB || header.sh_type == SHT_GROUP ||
        is_one_of(name, {".note.gnu.build-id", ".note.nv.tkinfo"}) ||
        (!is_device && contains(name, ".debug_")))
      continue;
    if (header.sh_type == SHT_SYMTAB) {
      add_symbols(file, index, place, parts);
    } else if (header.sh_type == SHT_RELA || header.sh_type == SHT_REL) {
      parts[place + name].content += relocations_of(file, section);
    } else if (!is_device && is_one_of(name, {".nv_fatbin", "__nv_relfatbin"})) {
      add_parts(bytes, place, parts);
    } else if (header.sh_type == SHT_NOBITS || bytes.empty()) {
      parts[place + name].content += fmt::format("{} bytes\n", header.sh_size);
    } else {
      Part& part = parts[place + name];
      part.form =
          is_device && name.starts_with(".text.") ? Part::Form::instructions : Part::Form::data;
      part.content += bytes;
    }
  }
}

void add_ptx_parts(const PtxModule& module, const std::string& place, Parts& parts) {
  for (const PtxItem& item : module.items) {
    const bool has_name =
        item.kind == PtxItem::Kind::definition || item.kind == PtxItem::Kind::section;
    std::string& text =
        parts[place + (has_name ? std::string(item.name) : "the declarations")].content;
    for (std::string_view rest = item.text; !rest.empty();) {
      const std::string_view line = trim(take_line(rest));
      if (!line.empty() && !line.starts_with("//")) text.append(line).push_back('\n');
    }
  }
}

void add_parts(std::string_view bytes, const std::string& place, Parts& parts) {
  if (const auto file = ElfFile::read(bytes)) return add_elf_parts(*file, place, parts);
  if (const auto images =
          contains(place, ":") ? fail("it is inside one") : read_fat_binaries(bytes)) {
    std::map<std::string, int> seen;
    for (const FatImage& image : *images) {
      const std::string label =
          fmt::format("{} for {}", image.is_ptx ? "PTX" : "cubin", image.architecture);
      add_parts(image.content, fmt::format("{}{}: ", label, std::string(seen[label]++, '\'')),
                parts);
    }
    return;
  }
  const std::string_view text = bytes.substr(0, bytes.find_last_not_of('\0') + 1);
  if (const auto module =
          contains(text, ".version") ? read_ptx_module(text) : fail("it is not PTX"))
    return add_ptx_parts(*module, place, parts);
  const bool is_text = text.find('\0') == std::string_view::npos;
  parts[place + "the content"] = is_text ? Part{Part::Form::text, without_temporary_names(text)}
                                         : Part{Part::Form::data, std::string(bytes)};
}

std::string describe_difference(const Part& theirs, const Part& ours) {
  const std::size_t at = std::mismatch(theirs.content.begin(), theirs.content.end(),
                                       ours.content.begin(), ours.content.end())
                             .first -
                         theirs.content.begin();
  const std::size_t start = theirs.form == Part::Form::text
                                ? theirs.content.substr(0, at).rfind('\n') + 1
                                : at / instruction_size * instruction_size;
  const auto show = [&](std::string_view content) {
    content.remove_prefix(std::min(start, content.size()));
    if (content.empty()) return std::string("nothing");
    if (theirs.form == Part::Form::text)
      return fmt::format("`{}`", printable(take_line(content).substr(0, 200)));
    std::string digits;
    for (const char byte : content.substr(0, instruction_size))
      digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return digits;
  };
  const std::string where =
      theirs.form == Part::Form::text
          ? ""
          : fmt::format(" at {} {:#x}", theirs.form == Part::Form::data ? "byte" : "instruction",
                        start);
  return fmt::format("{}: nvcc has {}, cukiln {}", where, show(theirs.content), show(ours.content));
}

Words compare_parts(const Parts& theirs, const Parts& ours) {
  Words differences;
  for (const auto& [name, part] : theirs) {
    const auto own = ours.find(name);
    if (own == ours.end()) {
      differences.push_back("only nvcc has " + name);
    } else if (own->second.content != part.content) {
      differences.push_back(name + describe_difference(part, own->second));
    }
  }
  for (const auto& [name, part] : ours) {
    if (!theirs.contains(name)) differences.push_back("only cukiln has " + name);
  }
  return differences;
}

}  // namespace

Words compare_outputs(std::string_view theirs, std::string_view ours) {
  Parts their_parts;
  Parts our_parts;
  add_parts(theirs, "", their_parts);
  add_parts(ours, "", our_parts);
  return compare_parts(their_parts, our_parts);
}

Words compare_messages(const Messages& theirs, const Messages& ours) {
  const auto parts_of = [](const Messages& messages) {
    return Parts{{"the output", {.content = without_temporary_names(messages.out)}},
                 {"the messages", {.content = without_temporary_names(messages.err)}}};
  };
  return compare_parts(parts_of(theirs), parts_of(ours));
}

}  // namespace cukiln
