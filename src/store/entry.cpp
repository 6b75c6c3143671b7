#include "store/entry.hpp"

#include <zstd.h>

#include "base/codec.hpp"

namespace cukiln {
namespace {

constexpr std::array<char, 4> magic{'C', 'K', 'L', 'N'};
constexpr std::uint32_t format_version = 1;
constexpr int compression_level = 1;
constexpr std::uint64_t largest_content = std::uint64_t{4} << 30U;

}  // namespace

Result<std::string> pack_entry(const Digest& key, std::string_view content) {
  if (content.size() > largest_content) return fail("an entry may hold at most 4 GiB");
  std::string frame(ZSTD_compressBound(content.size()), '\0');
  const std::size_t size =
      ZSTD_compress(frame.data(), frame.size(), content.data(), content.size(), compression_level);
  if (ZSTD_isError(size) != 0) return fail("cannot compress: {}", ZSTD_getErrorName(size));
  frame.resize(size);
  return Encoder().put(magic).put(format_version).put(key).put(digest_of(frame)).bytes() + frame;
}

std::optional<std::string> unpack_entry(const Digest& key, std::string_view bytes,
                                        std::uint64_t largest) {
  Decoder header(bytes);
  if (header.get<std::array<char, 4>>() != magic || header.get<std::uint32_t>() != format_version ||
      header.get<Digest>() != key) {
    return std::nullopt;
  }
  const auto checksum = header.get<Digest>();
  const std::string_view frame = header.rest();
  if (!header.ok() || digest_of(frame) != checksum) return std::nullopt;
  const std::uint64_t size = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (size > std::min(largest, largest_content)) return std::nullopt;
  std::string content(size, '\0');
  if (ZSTD_decompress(content.data(), size, frame.data(), frame.size()) != size)
    return std::nullopt;
  return content;
}

}  // namespace cukiln
