// Descriptors, paths and whole files.
#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept
      : number_(std::exchange(other.number_, -1)), unlocks_(other.unlocks_) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    std::swap(unlocks_, other.unlocks_);
    return *this;
  }
  ~Descriptor() { close(); }

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }
  void close();
  // Closing alone frees no lock while a forked child has a copy of the descriptor.
  void unlock_on_close() { unlocks_ = true; }

  // A path by which this user's other processes can open the same file.
  [[nodiscard]] std::string shared_path() const;

 private:
  int number_ = -1;
  bool unlocks_ = false;
};

struct Pipe {
  Descriptor reader;
  Descriptor writer;
};

Result<Pipe> make_pipe();
Result<Descriptor> open_file(const std::string& path, int flags, mode_t mode = 0666);
Result<Descriptor> make_memory_file(std::string_view content = {});

Result<std::string> read_file(const std::string& path);
// Reads from the start, wherever the descriptor's offset is. Fails past `limit` bytes.
Result<std::string> read_whole(const Descriptor& file, std::string_view name,
                               std::size_t limit = SIZE_MAX);
Result<> write_all(int descriptor, std::string_view data, std::string_view name);
Result<> write_file(const std::string& path, std::string_view data, mode_t mode = 0666);

// Replaces `path` so that no reader, and no kill, ever sees a part of the new file.
Result<> publish_file(const std::string& path, std::string_view data, mode_t mode = 0666);

bool path_exists(const std::string& path);
bool is_executable_file(const std::string& path);
Result<> make_folders(const std::string& path, mode_t mode = 0777);
// 0 if it cannot be told.
std::uint64_t free_space(const std::string& folder);
void remove_tree(const std::string& path);
// The sorted names in a folder; none if it cannot be read.
Words list_folder(const std::string& path);

std::string_view base_name(std::string_view path);
// "." for a path without a slash.
std::string folder_of(std::string_view path);
std::string absolute_path(const std::string& path);
// Absolute, and without "." and "..".
std::string normal_path(const std::string& path);
// With links resolved; "" if the path does not exist.
std::string real_path(const std::string& path);
std::string current_folder();
std::string random_name();

// By their text alone. A folder is inside itself.
bool is_inside(std::string_view path, std::string_view folder);

// Leaves the file alone if it already has this content and mode.
Result<> ensure_file(const std::string& path, std::string_view content, mode_t mode = 0666);

}  // namespace cukiln
