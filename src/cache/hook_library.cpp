#include "cache/hook_library.hpp"

asm(".pushsection .rodata\n"
    ".hidden cukiln_hook_begin, cukiln_hook_end\n"
    "cukiln_hook_begin: .incbin \"" CUKILN_HOOK_LIBRARY
    "\"\n"
    "cukiln_hook_end:\n"
    ".popsection\n");

// NOLINTBEGIN(modernize-avoid-c-arrays): the assembler defines these.
extern "C" const char cukiln_hook_begin[];
extern "C" const char cukiln_hook_end[];
// NOLINTEND(modernize-avoid-c-arrays)

namespace cukiln {

std::string_view hook_library_image() { return {cukiln_hook_begin, cukiln_hook_end}; }

Result<Descriptor> open_hook_library() {
  Descriptor library = TRY(make_memory_file(hook_library_image()));
  if (!path_exists(library.shared_path())) return fail("/proc is not mounted");
  return library;
}

}  // namespace cukiln
