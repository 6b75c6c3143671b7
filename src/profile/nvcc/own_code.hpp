// The tokens that preprocessed text has from the user's own file, with their lines.
#pragma once

#include <vector>

#include "base/text.hpp"
#include "formats/cpp_lexer.hpp"

namespace cukiln {

// An #include in the user's file, with all that it brought in.
struct Inclusion {
  unsigned line = 0;
  std::string_view header;
  std::string_view text;
};

struct OwnCode {
  std::string_view file;
  std::vector<Token> tokens;
  std::vector<unsigned> lines;        // Of each token.
  std::vector<Inclusion> inclusions;  // Those from the command line have line 0.
};

OwnCode read_own_code(std::string_view preprocessed);

}  // namespace cukiln
