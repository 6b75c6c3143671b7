// Files that a command is asked to write. "" is none, and "-" is standard output.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <functional>

#include "base/file.hpp"

namespace cukiln {

// Before the work starts, so that a typing error does not cost a long build.
inline Result<> check_output(const std::string& path) {
  if (path.empty() || path == "-" ||
      access((path_exists(path) ? path : folder_of(path)).c_str(), W_OK) == 0)
    return {};
  return fail_system("write", path);
}

inline Result<> check_outputs(const Words& paths, const Words& inputs) {
  for (const std::string& path : paths) {
    TRY(check_output(path));
    // A pipe has no real path, and neither has a word that names no file.
    const std::string real = real_path(path);
    for (const std::string& input : inputs) {
      if (!real.empty() && real == real_path(input))
        return fail("{} is an input too; give the output another name", path);
    }
  }
  return {};
}

inline Result<> write_output(const std::string& path, const std::function<std::string()>& make) {
  if (path.empty()) return {};
  if (path == "-") return write_all(STDOUT_FILENO, make(), "standard output");
  struct stat status {};
  const bool is_special = lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
  return is_special ? write_file(path, make()) : publish_file(path, make());
}

}  // namespace cukiln
