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

__attribute__((constructor)) void divert(int count, char** arguments) {
  const char* cukiln = std::getenv(program_variable);
  std::array<char, PATH_MAX> program{};
  if (cukiln == nullptr || count < 1 || std::getenv(inside_variable) != nullptr ||
      readlink("/proc/self/exe", program.data(), program.size() - 1) <= 0 ||
      !is_compiler(program.data())) {
    return;
  }
  auto** words = static_cast<const char**>(std::calloc(count + 3, sizeof(char*)));
  if (words == nullptr) return;
  words[0] = cukiln;
  words[1] = one_compile_command;
  // The path that it was started by: compilers take their language and their folders from that.
  words[2] =
      reinterpret_cast<const char*>(getauxval(AT_EXECFN));  // NOLINT(performance-no-int-to-ptr)
  std::copy(arguments + 1, arguments + count, words + 3);
  execv(cukiln, const_cast<char**>(words));
  std::free(words);
}

}  // namespace
}  // namespace cukiln::gather
