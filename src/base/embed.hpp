// Files that travel inside the program, so that there is nothing to install beside it.
#pragma once

#include <string_view>
#include <vector>

#include "base/result.hpp"

// Defines `std::string_view function()`. The path is absolute, and src/CMakeLists.txt names it as a
// dependency of the source.
#define EMBED_FILE(function, path)                            \
  asm(".pushsection .rodata\n"                                \
      ".hidden cukiln_" #function "_begin, cukiln_" #function \
      "_end\n"                                                \
      "cukiln_" #function "_begin: .incbin \"" path           \
      "\"\n"                                                  \
      "cukiln_" #function                                     \
      "_end:\n"                                               \
      ".popsection\n");                                       \
  extern "C" const char cukiln_##function##_begin[];          \
  extern "C" const char cukiln_##function##_end[];            \
  std::string_view function() { return {cukiln_##function##_begin, cukiln_##function##_end}; }

namespace cukiln {

struct EmbeddedFile {
  std::string_view path;
  std::string_view content;
};

// Writes them into a folder below `parent` that is named by their content, and gives that folder.
Result<std::string> unpack_files(const std::string& parent, const std::vector<EmbeddedFile>& files);

// In a folder on PYTHONPATH, it makes each Python run the _cukiln_start.py beside it.
EmbeddedFile python_start_up();

}  // namespace cukiln
