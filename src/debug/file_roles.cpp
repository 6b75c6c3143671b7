#include "debug/file_roles.hpp"

#include <fnmatch.h>

#include "base/file.hpp"
#include "base/vendor_folder.hpp"

namespace cukiln {
namespace {

// A pattern may match any end of the path, and one that matches a folder holds for all below it.
bool matches(const Words& patterns, const std::string& path) {
  return std::any_of(patterns.begin(), patterns.end(), [&](std::string pattern) {
    if (starts_with_one_of(pattern, {"./", "../"})) pattern = normal_path(pattern);
    if (pattern.ends_with('/')) pattern.pop_back();
    if (!pattern.starts_with('/')) pattern.insert(0, "*/");
    return fnmatch(pattern.c_str(), path.c_str(), FNM_LEADING_DIR) == 0;
  });
}

std::string resolved(const std::string& path) {
  const std::string real = real_path(path);
  return real.empty() ? normal_path(path) : real;
}

}  // namespace

const Words& default_plumbing_files() {
  static const Words files{"cute/container/*",
                           "cute/numeric/*",
                           "cute/util/*",
                           "cute/algorithm/tuple_algorithms.hpp",
                           "cute/algorithm/functional.hpp",
                           "cute/int_tuple.hpp",
                           "cute/layout.hpp",
                           "cute/layout_composed.hpp",
                           "cute/stride.hpp",
                           "cute/swizzle*.hpp",
                           "cute/pointer*.hpp",
                           "cute/underscore.hpp",
                           "cuda/std/__tuple_dir/*",
                           "cuda/std/__type_traits/*",
                           "cuda/std/__utility/*"};
  return files;
}

FileRoles::FileRoles(StepOptions options, const std::string& source, const Words& system_folders,
                     Observer observe)
    : options_(std::move(options)),
      observe_(std::move(observe)),
      source_(resolved(source)),
      repository_(repository_of(source_)) {
  for (const std::string& folder : system_folders) system_folders_.push_back(resolved(folder));
}

std::string FileRoles::repository_of(const std::string& path) const {
  for (std::string folder = folder_of(path); folder.size() > 1; folder = folder_of(folder)) {
    if (observe_) observe_(folder + "/.git");
    if (path_exists(folder + "/.git")) return folder;
  }
  return "";
}

bool FileRoles::is_in_library(const std::string& path) const {
  const auto holds_it_alone = [&](const std::string& folder) {
    return is_inside(path, folder) && !is_inside(source_, folder);
  };
  if (std::any_of(system_folders_.begin(), system_folders_.end(), holds_it_alone) ||
      holds_it_alone("/usr"))
    return true;
  for (std::string folder = folder_of(path); folder.size() > 1 && holds_it_alone(folder);
       folder = folder_of(folder)) {
    if (is_vendor_folder(base_name(folder)) || folder.ends_with("/include/cute") ||
        folder.ends_with("/include/cutlass")) {
      return true;
    }
  }
  const std::string repository = repository_of(path);
  return !repository.empty() && repository != repository_ && holds_it_alone(repository);
}

FileRole FileRoles::of(const std::string& file) const {
  const std::string path = normal_path(file);
  const std::string real = resolved(file);
  if (file.empty() && !options_.step_into_all) return FileRole::library;
  if (options_.step_into_all || real == source_ || matches(options_.step_into, path))
    return FileRole::own;
  if (matches(options_.plumbing, path)) return FileRole::plumbing;
  if (!matches(options_.libraries, path) && !is_in_library(real)) return FileRole::own;
  return matches(default_plumbing_files(), path) ? FileRole::plumbing : FileRole::library;
}

}  // namespace cukiln
