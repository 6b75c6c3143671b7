// Writes down what a compiler looks at, so that the cache knows what its result depends on.
#include <link.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <csignal>
#include <cstring>
#include <ctime>

#include "hook/runtime.hpp"

namespace cukiln::hook {
namespace {

using Path = std::array<char, PATH_MAX>;

// Above the numbers that shells and compilers choose for themselves.
constexpr int lowest_descriptor = 200;

int record_file = -1;

void open_record() {
  const int opened = open_directly(find_variable(record_variable), O_WRONLY | O_APPEND | O_CLOEXEC);
  record_file = fcntl(opened, F_DUPFD_CLOEXEC, lowest_descriptor);
  close(opened);
}

void append(const Record& header, const char* text) {
  const std::array<iovec, 2> parts{
      {{const_cast<Record*>(&header), sizeof header}, {const_cast<char*>(text), header.text_size}}};
  const auto written = [&] {
    return writev(record_file, parts.data(), parts.size()) ==
           static_cast<ssize_t>(sizeof header + header.text_size);
  };
  if (written()) return;
  open_record();
  // A record with a gap could make a stale result look fresh.
  if (!written()) _exit(lost_record_status);
}

bool names_a_path(Event event) {
  return event == Event::looked_at || event == Event::executed || event == Event::listed ||
         event == Event::wrote || event == Event::appended;
}

__attribute__((constructor)) void start() {
  if (is_snapshot()) {
    begin_snapshot();
  } else if (find_variable(tool_variable) != nullptr) {
    // Killing cukiln must also end the tools that its tools started.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr): getauxval returns pointers as integers.
  record(Event::executed, reinterpret_cast<const char*>(getauxval(AT_EXECFN)));
  record_loaded_libraries();
}

// Again at the end, for those that came through dlopen.
__attribute__((destructor)) void finish() { record_loaded_libraries(); }

}  // namespace

const char* find_variable(const char* name) {
  const std::size_t size = std::strlen(name);
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (std::strncmp(*entry, name, size) == 0 && (*entry)[size] == '=') return *entry + size + 1;
  }
  return nullptr;
}

int open_directly(const char* path, int flags, int mode) {
  return static_cast<int>(syscall(SYS_openat, AT_FDCWD, path, flags, mode));
}

bool write_fully(int descriptor, const void* data, std::size_t size) {
  for (const char* at = static_cast<const char*>(data); size > 0;) {
    const ssize_t count = write(descriptor, at, size);
    if (count <= 0) return false;
    at += count;
    size -= static_cast<std::size_t>(count);
  }
  return true;
}

void record_to(int descriptor) { record_file = descriptor; }

void record(Event event, const char* text, int folder) {
  if (text == nullptr || *text == '\0') return;
  if (record_file < 0 && find_variable(record_variable) == nullptr) return;
  const int saved_errno = errno;
  Record header{.event = event, .stamp = {}};
  if (names_a_path(event) && folder != AT_FDCWD && *text != '/') {
    header.event = Event::escaped;
    text = "a tool opened a file relative to a descriptor";
  } else if (names_a_path(event)) {
    timespec now{};
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    header.time = nanoseconds(now);
    struct stat status {};
    if (syscall(SYS_newfstatat, AT_FDCWD, text, &status, 0) == 0) {
      header.mode = status.st_mode;
      header.stamp = stamp_of(status);
    }
  }
  header.text_size = static_cast<std::uint32_t>(std::strlen(text));
  append(header, text);
  errno = saved_errno;
}

void record_search(const char* program) {
  const char* folders = find_variable("PATH");
  if (std::strchr(program, '/') != nullptr || folders == nullptr) {
    record(Event::executed, program);
    return;
  }
  for (;;) {
    const int size = static_cast<int>(std::strcspn(folders, ":"));
    Path path{};
    std::snprintf(path.data(), path.size(), "%.*s%s%s", size, folders, size > 0 ? "/" : "",
                  program);
    record(Event::executed, path.data());
    if (syscall(SYS_faccessat, AT_FDCWD, path.data(), X_OK) == 0 || folders[size] == '\0') return;
    folders += size + 1;
  }
}

void record_loaded_libraries() {
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void*) {
        if (std::strchr(library->dlpi_name, '/') != nullptr) {
          record(Event::looked_at, library->dlpi_name);
        }
        return 0;
      },
      nullptr);
}

}  // namespace cukiln::hook
