#include "base/embed.hpp"

#include "base/file.hpp"
#include "base/hash.hpp"

namespace cukiln {

EMBED_FILE(site_customize, CUKILN_SOURCE_FOLDER "/python/cukiln/_start/sitecustomize.py")

Result<std::string> unpack_files(const std::string& parent,
                                 const std::vector<EmbeddedFile>& files) {
  KeyBuilder key("unpacked files", KeyLife::lasting);
  for (const auto& [path, content] : files) key.add(path).add(content);
  const std::string folder = fmt::format("{}/python-{}", parent, key.key().hex().substr(0, 16));
  TRY(make_folders(parent, 0700));
  for (const auto& [name, content] : files) {
    const std::string path = fmt::format("{}/{}", folder, name);
    TRY(make_folders(folder_of(path)));
    TRY(ensure_file(path, content));
  }
  return folder;
}

EmbeddedFile python_start_up() { return {"sitecustomize.py", site_customize()}; }

}  // namespace cukiln
