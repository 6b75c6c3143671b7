// Feeds a front end its input a line at a time, and notes when it asks for each. That charges its
// time to headers and lines, where it has no trace of its own or the trace has no positions.
#include <stdio_ext.h>
#include <sys/mman.h>
#include <unistd.h>

#include <string_view>

#include "hook/runtime.hpp"

namespace cukiln::hook {
namespace {

std::string_view text;
std::size_t offset = 0;
std::int64_t* pace_log = nullptr;
std::size_t log_size = 0;
std::size_t next_slot = first_line_slot;

ssize_t read_line(void* /*cookie*/, char* buffer, std::size_t size) {
  if (offset == 0) next_slot = first_line_slot;
  if (offset > text.size()) return 0;
  if (offset == 0 || offset == text.size() || text[offset - 1] == '\n') note_time(next_slot++);
  const char* start = text.data() + offset;
  size = std::min(size, text.size() - offset);
  if (const void* end = std::memchr(start, '\n', size))
    size = static_cast<const char*>(end) + 1 - start;
  std::memcpy(buffer, start, size);
  offset += size;
  return static_cast<ssize_t>(size);
}

int seek(void* /*cookie*/, off64_t* position, int whence) {
  if (whence == SEEK_CUR) *position += static_cast<off64_t>(offset);
  if (whence == SEEK_END) *position += static_cast<off64_t>(text.size());
  if (*position < 0) return -1;
  if (static_cast<std::size_t>(*position) != offset)
    next_slot = log_size;  // Its line is not known.
  offset = static_cast<std::size_t>(*position);
  return 0;
}

void* map_whole(const char* path, bool writable, std::size_t& size) {
  const int file = open_directly(path, (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC);
  size = std::max<off_t>(0, lseek(file, 0, SEEK_END));
  void* data = mmap(nullptr, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED, file, 0);
  close(file);
  return data == MAP_FAILED ? nullptr : data;
}

}  // namespace

void note_time(std::size_t slot) {
  if (const char* path = pace_log == nullptr ? find_variable(pace_log_variable) : nullptr) {
    pace_log = static_cast<std::int64_t*>(map_whole(path, true, log_size));
    log_size /= sizeof *pace_log;
  }
  if (pace_log != nullptr && slot < log_size && pace_log[slot] == 0)
    pace_log[slot] = read_clock(CLOCK_MONOTONIC);
}

FILE* open_paced_input(const char* path) {
  std::size_t size = 0;
  // Later streams are for quoting source lines in diagnostics.
  const void* data = text.empty() ? map_whole(path, false, size) : nullptr;
  if (data == nullptr) return nullptr;
  text = {static_cast<const char*>(data), size};
  FILE* stream = fopencookie(nullptr, "r", {read_line, nullptr, seek, nullptr});
  if (stream != nullptr) __fsetlocking(stream, FSETLOCKING_BYCALLER);
  return stream;
}

}  // namespace cukiln::hook
