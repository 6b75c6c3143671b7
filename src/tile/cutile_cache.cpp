#include "tile/cutile_cache.hpp"

#include <sys/stat.h>

#include "base/codec.hpp"
#include "base/file.hpp"
#include "base/sha256.hpp"

namespace cukiln {

std::string CutileRequest::key() const {
  Encoder fields;
  fields.put("cutile-jit-cubin-v1")
      .put_text(Encoder().put(version.major).put(version.minor).bytes())
      .put_text(Encoder().put(version.tag).bytes())
      .put_text(bytecode)
      .put_text(target)
      .put_text(Encoder().put(opt_level).bytes())
      .put_text(fingerprint);
  return sha256_hex(fields.bytes());
}

std::string CutileRequest::entry(std::string_view cubin) const {
  constexpr std::uint32_t format_version = 1;
  Encoder sizes;
  sizes.put(static_cast<std::uint16_t>(target.size()))
      .put(static_cast<std::uint16_t>(fingerprint.size()))
      .put<std::uint32_t>(opt_level)
      .put<std::uint64_t>(cubin.size());
  return fmt::format("{}{}{}{}{}{}{}", Encoder().put("CUTILECUBIN").put(format_version).bytes(),
                     sha256(cubin), sha256(bytecode), sizes.bytes(), target, fingerprint, cubin);
}

std::string default_cutile_cache(const Environment& environment) {
  if (const std::string cache = environment.get("XDG_CACHE_HOME"); !cache.empty())
    return cache + "/cutile/kernels";
  return environment.get("HOME").empty() ? "" : environment.get("HOME") + "/.cache/cutile/kernels";
}

Result<std::string> write_cutile_entry(const std::string& cache, const CutileRequest& request,
                                       std::string_view cubin) {
  if (request.fingerprint.size() > UINT16_MAX)
    return fail("tileiras's version is longer than cutile-rs can store");
  TRY(make_folders(cache, 0700));
  struct stat status {};
  if (stat(cache.c_str(), &status) != 0 || (status.st_mode & 077U) != 0)
    return fail("cutile-rs refuses a cache that others can open; run chmod 700 on {}", cache);
  const std::string key = request.key();
  std::string path = fmt::format("{}/{}/{}.cubin", cache, key.substr(0, 2), key);
  TRY(make_folders(folder_of(path)));
  TRY(publish_file(path, request.entry(cubin)));
  return path;
}

}  // namespace cukiln
