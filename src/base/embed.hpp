// Files that travel inside the program, so that there is nothing to install beside it.
#pragma once

#include <string_view>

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
