// A file whose every failure is an Error that names it.
#pragma once

#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <string_view>
#include <system_error>

#include <cukiln/trace/model.hpp>

namespace cukiln::trace::detail {

[[noreturn]] inline void throw_for(const std::string& action, const std::string& path) {
  const std::string reason = std::generic_category().message(errno);
  throw Error("cannot " + action + " " + path + ": " + reason);
}

// Those before each slash of `path`.
inline void make_parent_folders(const std::string& path) {
  for (auto end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    struct stat status {};
    const std::string folder = path.substr(0, end);
    if (stat(folder.c_str(), &status) != 0 && mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST)
      throw_for("create the folder for", path);
  }
}

class OutputFile {
 public:
  explicit OutputFile(const std::string& path) : path_(path), file_(nullptr, std::fclose) {
    make_parent_folders(path);
    file_.reset(std::fopen(path.c_str(), "wbe"));
    if (!file_) throw_for("write", path);
  }

  void write(std::string_view bytes) {
    if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size())
      throw_for("write", path_);
  }

  void close() {
    if (std::fclose(file_.release()) != 0) throw_for("write", path_);
  }

 private:
  std::string path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

inline void write_whole_file(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.close();
}

}  // namespace cukiln::trace::detail
