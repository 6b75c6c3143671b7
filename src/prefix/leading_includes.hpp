// The #include lines that a source starts with, before any preprocessing.
#pragma once

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

struct LeadingIncludes {
  // Directives, each on its own line and with every #if closed. The comments between them are left
  // out, unless gcc could warn of one.
  std::string text;
  std::string_view tail;
  unsigned tail_line = 1;
  // Of the whole source.
  Words quoted_includes;
  // It may look in its folder for other files than those.
  bool searches_unknown_names = false;
  bool tail_has_includes = false;

  // Declines what gcc would divide into lines in another way than cukiln's lexer.
  static Result<LeadingIncludes> read(std::string_view source);
};

}  // namespace cukiln
