#include "base/file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <filesystem>
#include <random>

namespace cukiln {

void Descriptor::close() {
  if (number_ < 0) return;
  struct flock whole {};
  whole.l_type = F_UNLCK;
  if (unlocks_) fcntl(number_, F_OFD_SETLK, &whole);
  ::close(std::exchange(number_, -1));
}

std::string Descriptor::shared_path() const {
  return fmt::format("/proc/{}/fd/{}", getpid(), number_);
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail_system("create", "a pipe");
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

Result<Descriptor> open_file(const std::string& path, int flags, mode_t mode) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) return fail_system("open", path);
  return file;
}

Result<Descriptor> make_memory_file(std::string_view content) {
  Descriptor file(memfd_create("cukiln", MFD_CLOEXEC));
  if (!file) return fail_system("create", "a file in memory");
  TRY(write_all(file.get(), content, "a file in memory"));
  return file;
}

Result<std::string> read_whole(const Descriptor& file, std::string_view name, std::size_t limit) {
  struct stat status {};
  if (fstat(file.get(), &status) != 0) return fail_system("read", name);
  const auto too_large = [&] { return fail("{} holds more than {}", name, format_size(limit)); };
  if (static_cast<std::size_t>(status.st_size) > limit) return too_large();
  // Pipes and the files in /proc report no size.
  std::string data(status.st_size > 0 ? static_cast<std::size_t>(status.st_size) + 1 : 4096, '\0');
  std::size_t done = 0;
  for (;;) {
    if (done > limit) return too_large();
    if (done == data.size()) data.resize(std::min(done * 2 - 1, limit) + 1);
    const ssize_t count =
        S_ISREG(status.st_mode)
            ? pread(file.get(), &data[done], data.size() - done, static_cast<off_t>(done))
            : read(file.get(), &data[done], data.size() - done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return fail_system("read", name);
    if (count > 0) done += static_cast<std::size_t>(count);
  }
  data.resize(done);
  return data;
}

Result<std::string> read_file(const std::string& path) {
  return read_whole(TRY(open_file(path, O_RDONLY)), path);
}

Result<> write_all(int descriptor, std::string_view data, std::string_view name) {
  while (!data.empty()) {
    const ssize_t count = write(descriptor, data.data(), data.size());
    if (count < 0 && errno != EINTR) return fail_system("write", name);
    if (count > 0) data.remove_prefix(static_cast<std::size_t>(count));
  }
  return {};
}

Result<> write_file(const std::string& path, std::string_view data, mode_t mode) {
  const Descriptor file = TRY(open_file(path, O_WRONLY | O_CREAT | O_TRUNC, mode));
  TRY(write_all(file.get(), data, path));
  // Network file systems report a full disk at any close of the file.
  if (::close(fcntl(file.get(), F_DUPFD_CLOEXEC, 0)) != 0) return fail_system("write", path);
  return {};
}

Result<> publish_file(const std::string& path, std::string_view data, mode_t mode) {
  const std::string folder = folder_of(path);

  // A file without a name leaves nothing behind if this process is killed while it writes.
  if (const auto unnamed = open_file(folder, O_WRONLY | O_TMPFILE, mode)) {
    TRY(write_all(unnamed->get(), data, path));
    const std::string source = fmt::format("/proc/self/fd/{}", unnamed->get());
    // Not a rename over the old file: ext4 would first write the new one out, which takes longer
    // than the rest of a cache hit.
    unlink(path.c_str());
    if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return {};
  }
  const std::string temporary = folder + "/.cukiln-" + random_name();
  if (write_file(temporary, data, mode) && std::rename(temporary.c_str(), path.c_str()) == 0)
    return {};
  const int code = errno;
  unlink(temporary.c_str());
  return fail_system("write", path, code);
}

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

bool is_executable_file(const std::string& path) {
  struct stat status {};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

Result<> make_folders(const std::string& path, mode_t mode) {
  if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
  if (errno == ENOENT && folder_of(path) != path) {
    TRY(make_folders(folder_of(path)));
    if (mkdir(path.c_str(), mode) == 0 || errno == EEXIST) return {};
  }
  return fail_system("create the folder", path);
}

std::uint64_t free_space(const std::string& folder) {
  struct statvfs disk {};
  return statvfs(folder.c_str(), &disk) == 0 ? disk.f_bavail * disk.f_frsize : 0;
}

void remove_tree(const std::string& path) {
  std::error_code ignored;
  std::filesystem::remove_all(path, ignored);
}

Words list_folder(const std::string& path) {
  Words names;
  std::error_code error;
  for (std::filesystem::directory_iterator at(path, error), end; !error && at != end;
       at.increment(error)) {
    names.push_back(at->path().filename());
  }
  std::sort(names.begin(), names.end());
  return names;
}

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string absolute_path(const std::string& path) {
  return path.starts_with('/') ? path : current_folder() + "/" + path;
}

std::string normal_path(const std::string& path) {
  return std::filesystem::path(absolute_path(path)).lexically_normal().string();
}

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> buffer{};
  return realpath(path.c_str(), buffer.data()) != nullptr ? buffer.data() : "";
}

std::string current_folder() {
  std::array<char, PATH_MAX> buffer{};
  return getcwd(buffer.data(), buffer.size()) != nullptr ? buffer.data() : ".";
}

std::string random_name() {
  std::random_device source("/dev/urandom");
  return fmt::format("{:08x}{:08x}", source(), source());
}

bool is_inside(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

Result<> ensure_file(const std::string& path, std::string_view content, mode_t mode) {
  if (read_file(path) == content && is_executable_file(path) == (mode == 0777)) return {};
  return publish_file(path, content, mode);
}

}  // namespace cukiln
