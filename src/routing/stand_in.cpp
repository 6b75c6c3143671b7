#include "routing/stand_in.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "base/process.hpp"
#include "formats/shell_words.hpp"
#include "toolchain/gcc_arguments.hpp"
#include "toolchain/locate.hpp"

namespace cukiln {

namespace {

// Files in a stand-in's root, which hold the real paths.
constexpr const char* real_tool_file = "/.real-tool";
constexpr const char* real_toolkit_file = "/.real-toolkit";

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

}  // namespace

std::string behind_stand_in(const std::string& tool) {
  const std::string real = read_file(folder_of(folder_of(tool)) + real_tool_file).value_or(tool);
  // The other programs in a stand-in toolkit are not its tool.
  return base_name(tool) == "nvcc" || base_name(tool) == base_name(real) ? real : tool;
}

Result<std::string> stand_ins_folder(const Environment& environment, const Settings& settings) {
  TRY(check_store_is_named(settings.store_folder));
  TRY(settings.store().prepare());
  if (is_one_plain_word(settings.store_folder)) {
    TRY(make_folders(settings.store_folder + "/toolkits", 0700));
    return settings.store_folder + "/toolkits";
  }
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
  const std::string root = fmt::format(
      "{}/{}", TRY(stand_ins_folder(environment, settings)),
      KeyBuilder("stand-in", KeyLife::lasting).add(command).add(toolkit).key().hex().substr(0, 16));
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

}  // namespace cukiln
