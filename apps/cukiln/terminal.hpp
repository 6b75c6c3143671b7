// What the commands print about themselves.
#pragma once

#include <unistd.h>

#include "base/process.hpp"

namespace cukiln {

inline void print(const Messages& messages) {
  write_all(STDERR_FILENO, messages.err, "standard error");
  write_all(STDOUT_FILENO, messages.out, "standard output");
}

inline void say(const std::string& text) { print({text, ""}); }
inline void complain(std::string_view text) { print({"", fmt::format("cukiln: {}\n", text)}); }

inline int exit_status_of(const Result<>& result) {
  if (!result) complain(result.error().message);
  return result ? 0 : 1;
}

constexpr int misuse_status = 2;

inline int refuse(std::string_view text, int status = misuse_status) {
  complain(printable(text));
  return status;
}

inline int misuse_status_of(const Result<>& result) {
  return result ? 0 : refuse(result.error().message);
}

}  // namespace cukiln
