#include "tile/bytecode.hpp"

#include <llvm/Support/LEB128.h>

#include <map>

#include "base/codec.hpp"

namespace cukiln {
namespace {

constexpr std::string_view tile_magic{"\x7fTileIR\0", 8};
constexpr std::uint8_t strings_section = 1;
constexpr std::uint8_t functions_section = 2;
constexpr TileVersion newest_known{13, 5, UINT16_MAX};
// From here on a kernel always has hints, and every function has attributes for its arguments.
constexpr TileVersion with_argument_attributes{13, 5};
constexpr int deepest_attribute = 16;

class TileDecoder : public Decoder {
 public:
  explicit TileDecoder(std::string_view bytes) : Decoder(bytes), size_(bytes.size()) {}
  [[nodiscard]] std::size_t offset() const { return size_ - rest().size(); }

  std::uint64_t number() {
    const auto* start = reinterpret_cast<const std::uint8_t*>(rest().data());
    unsigned size = 0;
    const char* error = nullptr;
    const std::uint64_t value = llvm::decodeULEB128(start, &size, start + rest().size(), &error);
    take(error != nullptr ? UINT64_MAX : size);
    return ok() ? value : 0;
  }

  void align(std::uint64_t alignment) {
    take(alignment == 0 ? UINT64_MAX : (alignment - offset() % alignment) % alignment);
  }

  // False for one of a kind that functions are not known to have.
  bool skip_attribute(int depth = 0) {
    enum Tag : std::uint8_t {
      integer = 1,
      boolean = 3,
      type,
      string,
      array,
      div_by = 8,
      dictionary = 10,
      hints,
      bounded
    };
    const std::uint64_t tag = number();
    if (is_any(tag, {integer, boolean, type, string, div_by})) number();
    if (tag == integer) number();
    if (is_any(tag, {div_by, bounded})) {
      for (int count = std::popcount(get<std::uint8_t>()); count > 0; --count) number();
    }
    if (!is_any(tag, {array, dictionary, hints}))
      return is_any(tag, {integer, boolean, type, string, div_by, bounded});
    for (std::uint64_t count = number(); count > 0; --count) {
      if (tag != array) number();
      if (depth == deepest_attribute || !skip_attribute(depth + 1)) return false;
    }
    return true;
  }

 private:
  static bool is_any(std::uint64_t tag, std::initializer_list<std::uint64_t> tags) {
    return std::find(tags.begin(), tags.end(), tag) != tags.end();
  }

  std::size_t size_;
};

struct TileContainer {
  TileVersion version;
  std::map<std::uint8_t, std::string_view> sections{};
};

Result<TileContainer> read_container(std::string_view bytecode) {
  if (bytecode.empty() || !tile_magic.starts_with(bytecode.substr(0, tile_magic.size())))
    return fail("this is not Tile IR bytecode, which starts with 7F 'TileIR' 00");
  TileDecoder decoder(bytecode);
  decoder.take(tile_magic.size());
  TileContainer container{decoder.get<TileVersion>()};
  // A later version may have another container. The tools judge that.
  if (decoder.ok() && container.version > newest_known) return container;
  while (const auto id = decoder.get<std::uint8_t>()) {
    const std::uint64_t size = decoder.number();
    if (id >= 0x80) decoder.align(decoder.number());
    container.sections[id & 0x7fU] = decoder.take(size);
  }
  if (!decoder.ok())
    return fail(
        "the Tile IR bytecode is truncated or damaged: its {} bytes end inside a section; make it "
        "again",
        bytecode.size());
  return container;
}

Result<std::string> string_at(std::string_view table, std::uint64_t index) {
  TileDecoder decoder(table);
  const std::uint64_t count = decoder.number();
  decoder.align(sizeof(std::uint32_t));
  Decoder offsets(
      decoder.take(std::min<std::uint64_t>(count, table.size()) * sizeof(std::uint32_t)));
  offsets.take(std::min(index, count) * sizeof(std::uint32_t));
  const std::size_t begin = offsets.get<std::uint32_t>();
  const std::size_t end = offsets.has_more() ? offsets.get<std::uint32_t>() : decoder.rest().size();
  if (!offsets.ok() || begin > end || end > decoder.rest().size())
    return fail("the Tile IR bytecode is damaged: a function has no name; make it again");
  return std::string(decoder.rest().substr(begin, end - begin));
}

}  // namespace

bool has_tile_magic(std::string_view bytes) { return bytes.starts_with(tile_magic.substr(0, 2)); }

Result<TileVersion> read_tile_version(std::string_view bytecode) {
  return TRY(read_container(bytecode)).version;
}

Result<Words> read_tile_entries(std::string_view bytecode) {
  TileContainer container = TRY(read_container(bytecode));
  if (container.version > newest_known)
    return fail(
        "the Tile IR bytecode has version {}.{}, and cukiln reads the kernels' names up to {}.{}; "
        "give the entry's symbol",
        container.version.major, container.version.minor, newest_known.major, newest_known.minor);
  const bool has_more_attributes = container.version >= with_argument_attributes;
  TileDecoder functions(container.sections[functions_section]);
  Words entries;
  for (std::uint64_t count = functions.number(); count > 0; --count) {
    const std::uint64_t name = functions.number();
    functions.number();  // Its type.
    const auto flags = functions.get<std::uint8_t>();
    functions.number();  // Its debug information.
    const bool is_kernel = (flags & 2U) != 0;
    const bool has_hints = has_more_attributes ? is_kernel : (flags & 4U) != 0;
    const bool is_known = (!has_hints || functions.skip_attribute()) &&
                          (!has_more_attributes || functions.skip_attribute());
    functions.take(functions.number());
    if (!is_known || !functions.ok())
      return fail("the Tile IR bytecode is damaged: its functions cannot be read; make it again");
    if (is_kernel) entries.push_back(TRY(string_at(container.sections[strings_section], name)));
  }
  return entries;
}

}  // namespace cukiln
