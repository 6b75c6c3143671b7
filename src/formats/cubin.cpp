#include "formats/cubin.hpp"

#include "base/codec.hpp"

namespace cukiln {
namespace {

constexpr std::uint8_t sized_attribute = 4;
constexpr std::uint8_t frame_size_attribute = 0x11;
constexpr std::uint8_t register_count_attribute = 0x2f;

// .nv.info is a run of {format, attribute, 16-bit size or value, payload}.
void read_attributes(std::string_view info, const std::vector<ElfSymbol>& names,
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
      outline.resources[names[symbol].name]["registers"] = value;
    if (attribute == frame_size_attribute)
      outline.resources[names[symbol].name]["stack bytes"] = value;
  }
}

}  // namespace

Words embedded_ptx(const ElfFile& cubin) {
  Words modules;
  for (const auto& [name, header, bytes] : cubin.sections) {
    if (name.starts_with(".nv_debug_ptx_txt"))
      modules.push_back(replace_all(bytes, {"\0", 1}, "\n"));
  }
  return modules;
}

Result<CubinOutline> outline_cubin(std::string_view image) {
  const ElfFile cubin = TRY(ElfFile::read(image));
  CubinOutline outline{{}, join(embedded_ptx(cubin), "")};
  for (const auto& [name, header, bytes] : cubin.sections) {
    if (name == ".nv.info") {
      read_attributes(bytes, cubin.symbols(cubin.symbol_table()), outline);
    } else if (constexpr std::string_view shared = ".nv.shared."; name.starts_with(shared)) {
      outline.resources[name.substr(shared.size())]["shared bytes"] =
          static_cast<long>(header.sh_size);
    }
  }
  return outline;
}

Result<std::string> without_recorded_option(std::string_view cubin, std::string_view option) {
  ElfFile file = TRY(ElfFile::read(cubin));
  const auto note = std::find_if(file.sections.begin(), file.sections.end(),
                                 [](auto& section) { return section.name == ".note.nv.tkinfo"; });
  if (note == file.sections.end()) return std::string(cubin);
  std::string& bytes = note->bytes;
  const std::size_t at = bytes.rfind(option);
  auto header = Decoder(bytes).get<Elf64_Nhdr>();
  // The options are the last of the note's strings.
  if (at == std::string::npos || bytes.find_last_not_of('\0') + 1 != bytes.find('\0', at) ||
      sizeof header + header.n_namesz + header.n_descsz != bytes.size() || file.write() != cubin)
    return decline(because::toolkit, "its cubin has an unknown layout");
  bytes.resize(bytes.find('\0', at) + 1);
  bytes.erase(at, option.size());
  bytes.append(-bytes.size() % 4, '\0');
  header.n_descsz = bytes.size() - sizeof header - header.n_namesz;
  std::memcpy(bytes.data(), &header, sizeof header);
  return file.write();
}

}  // namespace cukiln
