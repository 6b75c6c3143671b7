#include "formats/cubin.hpp"

#include <gelf.h>

#include <memory>
#include <vector>

#include "base/codec.hpp"

namespace cukiln {
namespace {

constexpr std::uint8_t sized_attribute = 4;
constexpr std::uint8_t frame_size_attribute = 0x11;
constexpr std::uint8_t register_count_attribute = 0x2f;
constexpr unsigned cuda_object_symbol = 13;

std::string string_at(Elf* elf, std::size_t table, std::size_t offset) {
  const char* text = elf_strptr(elf, table, offset);
  return text != nullptr ? text : "";
}

std::string_view bytes_of(Elf_Scn* section) {
  const Elf_Data* data = elf_rawdata(section, nullptr);
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

// Returns every symbol's name by index.
std::vector<std::string> read_symbols(Elf* elf, std::string_view table, std::size_t strings,
                                      CubinOutline& outline) {
  std::vector<std::string> names;
  for (Decoder decoder(table); decoder.has_more();) {
    const auto symbol = decoder.get<Elf64_Sym>();
    names.push_back(string_at(elf, strings, symbol.st_name));
    const unsigned type = ELF64_ST_TYPE(symbol.st_info);
    if (type == STT_FUNC || type == STT_OBJECT || type == cuda_object_symbol) {
      outline.symbols.insert(names.back());
    }
  }
  return names;
}

// .nv.info is a run of {format, attribute, 16-bit size or value, payload}.
void read_attributes(std::string_view info, const std::vector<std::string>& names,
                     CubinOutline& outline) {
  for (Decoder decoder(info); decoder.has_more();) {
    const auto format = decoder.get<std::uint8_t>();
    const auto attribute = decoder.get<std::uint8_t>();
    const auto size = decoder.get<std::uint16_t>();
    Decoder payload(decoder.take(format == sized_attribute ? size : 0));
    const auto symbol = payload.get<std::uint32_t>();
    const auto value = payload.get<std::uint32_t>();
    if (!payload.ok() || symbol >= names.size()) continue;
    if (attribute == register_count_attribute)
      outline.resources[names[symbol]]["registers"] = value;
    if (attribute == frame_size_attribute) outline.resources[names[symbol]]["stack bytes"] = value;
  }
}

Counts count_opcodes(std::string_view code) {
  Counts counts;
  for (Decoder decoder(code); decoder.has_more();) {
    const auto instruction = decoder.get<std::array<std::uint64_t, 2>>();
    ++counts[fmt::format("{:#05x}", instruction[0] & 0xfffU)];
  }
  return counts;
}

}  // namespace

Result<CubinOutline> outline_cubin(std::string_view image) {
  std::string copy(image);
  [[maybe_unused]] static const unsigned version = elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(copy.data(), copy.size()), elf_end);
  std::size_t section_names = 0;
  if (!elf || gelf_getclass(elf.get()) != ELFCLASS64 ||
      elf_getshdrstrndx(elf.get(), &section_names) != 0) {
    return fail("not a cubin");
  }
  CubinOutline outline;
  std::vector<std::string> names;
  std::string_view info;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header{};
    if (gelf_getshdr(section, &header) == nullptr) return fail("a damaged cubin");
    const std::string name = string_at(elf.get(), section_names, header.sh_name);
    if (header.sh_type == SHT_SYMTAB) {
      names = read_symbols(elf.get(), bytes_of(section), header.sh_link, outline);
    } else if (name.starts_with(".nv_debug_ptx_txt")) {
      outline.ptx += bytes_of(section);
      std::replace(outline.ptx.begin(), outline.ptx.end(), '\0', '\n');
    } else if (name == ".nv.info") {
      info = bytes_of(section);
    } else if (constexpr std::string_view code = ".text."; name.starts_with(code)) {
      outline.opcodes[name.substr(code.size())] = count_opcodes(bytes_of(section));
    } else if (constexpr std::string_view shared = ".nv.shared."; name.starts_with(shared)) {
      outline.resources[name.substr(shared.size())]["shared bytes"] =
          static_cast<long>(header.sh_size);
    }
  }
  read_attributes(info, names, outline);
  return outline;
}

}  // namespace cukiln
