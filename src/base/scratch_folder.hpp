// A private temporary folder that is removed even if its owner is killed.
#pragma once

#include <memory>
#include <string>

#include "base/environment.hpp"
#include "base/file.hpp"
#include "base/text.hpp"

namespace cukiln {

class ScratchFolder {
 public:
  // Made in $TMPDIR, as nvcc's own temporary files are.
  static Result<std::unique_ptr<ScratchFolder>> create(const Environment& environment);

  ScratchFolder(std::string path, pid_t janitor, Descriptor lifeline)
      : path_(std::move(path)), janitor_(janitor), lifeline_(std::move(lifeline)) {}
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] Result<std::string> make_subfolder() const;
  // Text that outlives the folder has a mark in the place of its path.
  [[nodiscard]] std::string without_path(std::string_view text) const {
    return replace_all(text, path_, mark);
  }
  [[nodiscard]] std::string with_path(std::string_view text) const {
    return replace_all(text, mark, path_);
  }

 private:
  static constexpr std::string_view mark = "<scratch>";

  std::string path_;
  pid_t janitor_;
  Descriptor lifeline_;  // The janitor removes the folder when this closes.
};

}  // namespace cukiln
