// A private temporary folder that is removed even if its owner is killed.
#pragma once

#include <memory>
#include <string>

#include "base/environment.hpp"
#include "base/file.hpp"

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

 private:
  std::string path_;
  pid_t janitor_;
  Descriptor lifeline_;  // The janitor removes the folder when this closes.
};

}  // namespace cukiln
