#include "api/stand_in.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/embed.hpp"
#include "formats/shell_words.hpp"
#include "toolchain/gcc_arguments.hpp"
#include "toolchain/locate.hpp"

namespace cukiln {

EMBED_FILE(hooks_start_up, CUKILN_SOURCE_FOLDER "/python/cukiln/_hooks/sitecustomize.py")
EMBED_FILE(hooks_of_frameworks, CUKILN_SOURCE_FOLDER "/python/cukiln/_hooks/frameworks.py")

namespace {

// Files in a stand-in's root, which hold the real paths.
constexpr const char* real_tool_file = "/.real-tool";
constexpr const char* real_toolkit_file = "/.real-toolkit";

constexpr const char* find_nvcc_wheel = R"(
import glob, importlib.util
package = importlib.util.find_spec("nvidia")
for folder in package.submodule_search_locations if package else ():
    for path in sorted(glob.glob(glob.escape(folder) + "/*/bin/nvcc"), reverse=True):
        print(path)
)";

std::string behind_stand_in(const std::string& tool) {
  const std::string real = read_file(folder_of(folder_of(tool)) + real_tool_file).value_or(tool);
  // The other programs in a stand-in toolkit are not its tool.
  return base_name(tool) == "nvcc" || base_name(tool) == base_name(real) ? real : tool;
}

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

Result<> ensure_file(const std::string& path, std::string_view content, mode_t mode) {
  if (read_file(path) == content && is_executable_file(path) == (mode == 0777)) return {};
  return publish_file(path, content, mode);
}

Result<> ensure_script(const std::string& path, const Words& command) {
  return ensure_file(path, fmt::format("#!/bin/sh\nexec {} \"$@\"\n", join_shell_words(command)),
                     0777);
}

// Programs get a script and files a copy: whatever damages the store must not reach the toolkit.
Result<> mirror(const std::string& original, const std::string& copy) {
  std::error_code error;
  if (std::filesystem::is_directory(original, error)) {
    std::filesystem::create_directory_symlink(original, copy, error);
    if (error && error != std::errc::file_exists) return fail_system("create", copy, error.value());
  } else if (is_executable_file(original)) {
    return ensure_script(copy, {original});
  } else if (const auto content = read_file(original)) {
    return ensure_file(copy, *content, 0666);
  }
  return {};
}

bool is_one_plain_word(std::string_view path) {
  return std::all_of(path.begin(), path.end(), [](char c) {
    return is_name_character(c) || contains("/.+-@", {&c, 1}) ||
           static_cast<unsigned char>(c) > 0x7f;
  });
}

// In the store if its path allows: frameworks put these into shell commands without quotes.
Result<std::string> stand_ins_folder(const Environment& environment, const Settings& settings) {
  if (settings.store_folder.empty()) return fail("there is no store: set CUKILN_DIR or HOME");
  TRY(settings.store().prepare());
  if (is_one_plain_word(settings.store_folder)) return settings.store_folder + "/toolkits";
  const std::string chosen = environment.get("TMPDIR");
  const std::string folder = fmt::format(
      "{}/stand-ins-of-cukiln-{}",
      chosen.starts_with('/') && is_one_plain_word(chosen) ? chosen : "/tmp", geteuid());
  TRY(make_folders(folder, 0700));
  struct stat status {};
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return fail("{} is not yours alone; remove it, or choose a CUKILN_DIR with no spaces", folder);
  }
  return folder;
}

Result<> mirror_toolkit(const std::string& toolkit, const std::string& root) {
  for (const char* part : {"", "/bin"}) {
    for (const std::string& name : list_folder(toolkit + part)) {
      if (!is_one_of(name, {"bin", "nvcc", "launcher"}))
        TRY(mirror(fmt::format("{}{}/{}", toolkit, part, name),
                   fmt::format("{}{}/{}", root, part, name)));
    }
  }
  return ensure_file(root + real_toolkit_file, toolkit, 0666);
}

// A root that the user has named stands, whatever its nvcc starts.
std::string toolkit_for(const std::string& nvcc, const Environment& environment) {
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    const std::string named = environment.get(variable);
    if (named.empty()) continue;
    if (normal_path(behind_stand_in(named + "/bin/nvcc")) == normal_path(nvcc))
      return read_file(named + real_toolkit_file).value_or(folder_of(folder_of(nvcc)));
  }
  return find_toolkit(nvcc, environment);
}

void put_first(Environment& environment, const char* variable, const std::string& folder) {
  const std::string before = environment.get(variable);
  Words folders = before.empty() ? Words{} : split(before, ':');
  std::erase(folders, folder);
  folders.insert(folders.begin(), folder);
  environment.set(variable, join(folders, ":"));
}

Result<> route_nvcc(const std::string& nvcc, const Settings& settings, Environment& routed) {
  const std::string stand_in = TRY(make_stand_in(nvcc, routed, settings));
  const std::string root = folder_of(folder_of(stand_in));
  if (routed.get("CUDA_HOME").empty() && routed.get("CUDA_PATH").empty())
    routed.set("CUKILN_ADDED_CUDA_HOME", root);
  routed.set("CUKILN_NVCC", behind_stand_in(stand_in));
  routed.set("CUDA_HOME", root);
  if (routed.find("CUDA_PATH")) routed.set("CUDA_PATH", root);
  put_first(routed, "PATH", root + "/launcher");
  // DeepGEMM reads CUDA_HOME when it is imported, but this only at its first kernel.
  if (routed.get("DG_JIT_NVCC_COMPILER").empty()) routed.set("DG_JIT_NVCC_COMPILER", stand_in);
  return {};
}

// For what a framework finds in a way that no variable reaches.
Result<std::string> write_python_hooks(const Environment& environment, const Settings& settings) {
  const Digest key = KeyBuilder("hooks").add(hooks_start_up()).add(hooks_of_frameworks()).key();
  const std::string folder = fmt::format(
      "{}/python-{}", TRY(stand_ins_folder(environment, settings)), key.hex().substr(0, 16));
  TRY(make_folders(folder));
  TRY(ensure_file(folder + "/_cukiln_frameworks.py", hooks_of_frameworks(), 0666));
  TRY(ensure_file(folder + "/sitecustomize.py", hooks_start_up(), 0666));
  return folder;
}

}  // namespace

Result<std::string> make_stand_in(const std::string& tool, const Environment& environment,
                                  const Settings& settings) {
  const std::string found = environment.find_program(tool);
  if (found.empty()) return fail("{} is not a program", tool);
  if (is_cukiln(found)) return absolute_path(found);
  const std::string real = behind_stand_in(absolute_path(found));
  const std::string name(base_name(real));
  const bool is_nvcc = contains(name, "nvcc");
  if (!is_nvcc && !name.starts_with("ptxas") && name != "tileiras" && !is_cxx_compiler_name(name))
    return fail("{} is not named like nvcc, ptxas, tileiras or a C++ compiler", real);
  const std::string toolkit = is_nvcc ? toolkit_for(real, environment) : "";
  const Words command{own_program(), real};
  // The path stays the same from run to run, since frameworks write it into their commands.
  const std::string root =
      fmt::format("{}/{}", TRY(stand_ins_folder(environment, settings)),
                  KeyBuilder("stand-in").add(command).add(toolkit).key().hex().substr(0, 16));
  TRY(make_folders(root + "/bin"));
  TRY(ensure_file(root + real_tool_file, real, 0666));
  if (is_nvcc) {
    TRY(make_folders(root + "/launcher"));
    TRY(mirror_toolkit(toolkit, root));
    // A toolkit in /usr or in a conda environment shares its bin with programs that must keep their
    // place on PATH, so nvcc goes there alone.
    TRY(ensure_script(root + "/launcher/nvcc", command));
  }
  const std::string stand_in = fmt::format("{}/bin/{}", root, is_nvcc ? "nvcc" : name);
  TRY(ensure_script(stand_in, command));
  return stand_in;
}

Result<Environment> route_through_cukiln(const Words& command, const Environment& environment,
                                         const Settings& settings) {
  Environment routed = environment;
  // Triton and cuTile bring their own compilers, so a machine with no nvcc is no error.
  const auto nvcc = nvcc_for(command, environment);
  if (nvcc || !environment.get("CUKILN_NVCC").empty())
    TRY(route_nvcc(TRY(Result<std::string>(nvcc)), settings, routed));
  // A value of several words, such as "ccache nvcc", names no program, and stays.
  for (const char* variable : {"PYTORCH_NVCC", "FLASHINFER_NVCC", "DG_JIT_NVCC_COMPILER", "NVCC"}) {
    if (environment.get(variable).empty()) continue;
    if (const auto stand_in = make_stand_in(environment.get(variable), environment, settings))
      routed.set(variable, *stand_in);
  }
  put_first(routed, "PYTHONPATH", TRY(write_python_hooks(environment, settings)));
  routed.set("CUKILN_PROGRAM", own_program());
  return routed;
}

}  // namespace cukiln
