// A process that turns out to be a compiler becomes cukiln instead, which runs and times it. This
// catches a compiler however it was found and started, and changes nothing in any other process.
#include <sys/auxv.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "hook/gather/protocol.hpp"

namespace cukiln::gather {
namespace {

// Also with a target before it or a version after it, as in x86_64-linux-gnu-g++-12.
bool is_compiler(std::string_view name) {
  name.remove_prefix(name.rfind('/') + 1);
  name.remove_suffix(name.size() - (name.find_last_not_of("0123456789.-") + 1));
  if (name.starts_with("ptxas")) return true;
  name.remove_prefix(name.rfind('-') + 1);
  constexpr std::array<std::string_view, 8> names{"nvcc", "tileiras", "gcc",   "g++",
                                                  "cc",   "c++",      "clang", "clang++"};
  return std::find(names.begin(), names.end(), name) != names.end();
}

// `command` may be null.
void become_cukiln(const char* cukiln, const char* command, int count, char** arguments) {
  auto** words = static_cast<const char**>(std::calloc(count + 3, sizeof(char*)));
  if (words == nullptr) return;
  const char** word = words;
  *word++ = cukiln;
  if (command != nullptr) *word++ = command;
  // The path that it was started by: compilers take their language and their folders from that.
  *word++ =
      reinterpret_cast<const char*>(getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  std::copy(arguments + 1, arguments + count, word);
  execv(cukiln, const_cast<char**>(words));
  std::free(words);
}

// This library's path is new each time, and would be in the compile's key.
void leave_preload_list() {
  const char* list = std::getenv("LD_PRELOAD");
  if (const char* rest = list != nullptr ? std::strchr(list, ':') : nullptr) {
    setenv("LD_PRELOAD", rest + 1, 1);
  } else {
    unsetenv("LD_PRELOAD");
  }
}

__attribute__((constructor)) void divert(int count, char** arguments) {
  std::array<char, PATH_MAX> program{};
  if (count < 1 || readlink("/proc/self/exe", program.data(), program.size() - 1) <= 0) return;
  if (const char* cukiln = std::getenv(wrapper_variable)) {
    if (!std::string_view(program.data()).ends_with("/nvcc")) return;
    unsetenv(wrapper_variable);
    leave_preload_list();
    become_cukiln(cukiln, nullptr, count, arguments);
  } else if (const char* profiler = std::getenv(program_variable);
             profiler != nullptr && std::getenv(inside_variable) == nullptr &&
             is_compiler(program.data())) {
    become_cukiln(profiler, one_compile_command, count, arguments);
  }
}

}  // namespace
}  // namespace cukiln::gather
