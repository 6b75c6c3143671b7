// Whose code a source file holds. docs/debug-builds.md gives the rules.
#pragma once

#include <functional>

#include "settings/debug_options.hpp"

namespace cukiln {

enum class FileRole : std::uint8_t { own, library, plumbing };

const Words& default_plumbing_files();

class FileRoles {
 public:
  // Is told each path whose existence matters.
  using Observer = std::function<void(const std::string&)>;

  // `system_folders` hold libraries: the toolkit's, and those given with -isystem.
  FileRoles(StepOptions options, const std::string& source, const Words& system_folders,
            Observer observe = {});
  // "" stands for code with no source, which is built into the compiler.
  [[nodiscard]] FileRole of(const std::string& file) const;

 private:
  [[nodiscard]] bool is_in_library(const std::string& path) const;

  // "" if there is none.
  [[nodiscard]] std::string repository_of(const std::string& path) const;

  StepOptions options_;
  Observer observe_;
  std::string source_;
  std::string repository_;
  Words system_folders_;
};

}  // namespace cukiln
