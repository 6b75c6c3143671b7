// Command lines as a POSIX shell reads them, for the subset that means only "run this program".
#pragma once

#include <string>
#include <string_view>

#include "base/environment.hpp"
#include "base/result.hpp"

namespace cukiln {

enum class Patterns : bool { refused, literal };

// Expands $NAME inside double quotes from `variables`. Refuses other expansions, patterns, and
// operators: what a real shell would do with them is not for cukiln to guess.
Result<Words> split_shell_words(std::string_view line, const Environment& variables,
                                Patterns patterns = Patterns::refused);

std::string join_shell_words(const Words& words);

}  // namespace cukiln
