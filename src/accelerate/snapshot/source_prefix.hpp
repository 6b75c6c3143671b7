// The leading #include lines of a source file, before any preprocessing.
#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

namespace cukiln {

struct SourcePrefix {
  std::string_view text;  // Whole lines of directives and comments, with every #if closed.
  std::string_view tail;
  unsigned tail_line = 1;
  // Equal for prefixes that differ only in the comments and blank lines between directives.
  std::string essence;
  Words quoted_includes;
  // It may look in the source's folder for files other than `quoted_includes`.
  bool searches_unknown_names = false;
  // The tail needs more of the preprocessor's state than its macros.
  bool tail_needs_headers = false;
};

SourcePrefix split_source(std::string_view source);

}  // namespace cukiln
