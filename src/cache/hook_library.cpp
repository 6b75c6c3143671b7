#include "cache/hook_library.hpp"

#include "base/embed.hpp"

namespace cukiln {

EMBED_FILE(hook_library_image, CUKILN_BUILD_FOLDER "/libcukiln_hook.so")

Result<Descriptor> open_hook_library() {
  Descriptor library = TRY(make_memory_file(hook_library_image()));
  if (!path_exists(library.shared_path())) return fail("/proc is not mounted");
  return library;
}

}  // namespace cukiln
