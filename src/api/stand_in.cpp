#include "api/stand_in.hpp"

#include <filesystem>

#include "formats/shell_words.hpp"
#include "toolchain/locate.hpp"

namespace cukiln {
namespace {

constexpr const char* find_nvcc_wheel = R"(
import glob, importlib.util
package = importlib.util.find_spec("nvidia")
for folder in package.submodule_search_locations if package else ():
    for path in sorted(glob.glob(glob.escape(folder) + "/*/bin/nvcc"), reverse=True):
        print(path)
)";

// In the order of the frameworks' own search, so that the same toolkit does the work.
Result<std::string> nvcc_for(const Words& command, const Environment& environment) {
  if (!environment.get("CUKILN_NVCC").empty()) return find_nvcc("nvcc", environment);
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const std::string nvcc = environment.get(variable) + "/bin/nvcc";
    if (!environment.get(variable).empty() && is_executable_file(nvcc) && !is_cukiln(nvcc))
      return nvcc;
  }
  if (environment.find_program("nvcc").empty() &&
      base_name(command.front()).starts_with("python")) {
    const auto asked =
        run_captured({{command.front(), "-c", find_nvcc_wheel}, environment}, Cancellation());
    if (asked && !asked->messages.out.empty()) return split(asked->messages.out, '\n').front();
  }
  return find_nvcc("nvcc", environment);
}

Result<> ensure_file(const std::string& path, const std::string& content, mode_t mode) {
  if (read_file(path) == content && is_executable_file(path) == (mode == 0777)) return {};
  return publish_file(path, content, mode);
}

// Programs get a script and files a copy: whatever damages the store must not reach the toolkit.
Result<> mirror(const std::string& original, const std::string& copy) {
  std::error_code error;
  if (std::filesystem::is_directory(original, error)) {
    std::filesystem::create_directory_symlink(original, copy, error);
    if (error && error != std::errc::file_exists) return fail_system("create", copy, error.value());
  } else if (is_executable_file(original)) {
    return ensure_file(
        copy, fmt::format("#!/bin/sh\nexec {} \"$@\"\n", join_shell_words({original})), 0777);
  } else if (const auto content = read_file(original)) {
    return ensure_file(copy, *content, 0666);
  }
  return {};
}

}  // namespace

Result<Environment> route_through_cukiln(const Words& command, const Environment& environment,
                                         const Settings& settings) {
  const std::string nvcc = absolute_path(TRY(nvcc_for(command, environment)));
  const std::string toolkit = folder_of(folder_of(nvcc));
  const std::string cukiln = own_program();
  if (settings.store_folder.empty()) return fail("there is no store: set CUKILN_DIR or HOME");
  TRY(settings.store().prepare());
  // The path stays the same from run to run, since frameworks write it into their commands.
  const std::string root =
      fmt::format("{}/toolkits/{}", settings.store_folder,
                  KeyBuilder("stand-in").add(nvcc).add(cukiln).key().hex().substr(0, 16));
  TRY(make_folders(root + "/bin"));
  TRY(make_folders(root + "/launcher"));
  for (const std::string& name : list_folder(toolkit)) {
    if (name != "bin")
      TRY(mirror(fmt::format("{}/{}", toolkit, name), fmt::format("{}/{}", root, name)));
  }
  for (const std::string& name : list_folder(toolkit + "/bin")) {
    if (name != "nvcc")
      TRY(mirror(fmt::format("{}/bin/{}", toolkit, name), fmt::format("{}/bin/{}", root, name)));
  }
  const std::string launcher =
      fmt::format("#!/bin/sh\nexec {} \"$@\"\n", join_shell_words({cukiln, nvcc}));
  TRY(ensure_file(root + "/bin/nvcc", launcher, 0777));
  // A toolkit in /usr or in a conda environment shares its bin with programs that must keep their
  // place on PATH, so nvcc goes there alone.
  TRY(ensure_file(root + "/launcher/nvcc", launcher, 0777));

  Environment routed = environment;
  routed.set("CUKILN_NVCC", nvcc);
  routed.set("CUDA_HOME", root);
  if (environment.find("CUDA_PATH")) routed.set("CUDA_PATH", root);
  routed.set("PATH", fmt::format("{}/launcher:{}", root, environment.get("PATH")));
  return routed;
}

}  // namespace cukiln
