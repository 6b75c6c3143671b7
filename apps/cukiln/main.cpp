#include <cstdio>

#include "accelerate/templates/lto_link.hpp"
#include "api/routing.hpp"
#include "api/stand_in.hpp"
#include "base/file.hpp"
#include "commands.hpp"
#include "hook/gather/protocol.hpp"
#include "launcher.hpp"
#include "profile/gathering.hpp"
#include "profile_commands.hpp"
#include "run_command.hpp"
#include "startup.hpp"
#include "terminal.hpp"
#include "tile_commands.hpp"

namespace cukiln {
namespace {

bool names_a_compiler(const std::string& word) {
  return base_name(word).starts_with("nvcc") || (contains(word, "/") && is_executable_file(word));
}

// A compile comes first, since a cache hit has no time for setting up the other commands.
int dispatch(const Words& words) {
  prepare_environment(words);
  if (!words.empty() && base_name(words[0]) == "nvcc")
    return launch("nvcc", {words.begin() + 1, words.end()});
  if (!words.empty() && base_name(words[0]) == "tileiras")
    return launch_tileiras("tileiras", {words.begin() + 1, words.end()});
  if (words.size() > 1 && base_name(words[1]) == "tileiras")
    return launch_tileiras(words[1], {words.begin() + 2, words.end()});
  if (words.size() > 1 && names_a_single_stage(words[1]))
    return launch_single_stage(words[1], {words.begin() + 2, words.end()});
  if (words.size() > 1 && names_a_compiler(words[1]))
    return launch(words[1], {words.begin() + 2, words.end()});
  if (words.size() == 4 && words[1] == evict_command)
    return evict_in_background(words[2], words[3]);
  if (words.size() > 1 && words[1] == link_command)
    return exit_status_of(link_to_ptx({words.begin() + 2, words.end()}));
  if (words.size() > 2 && words[1] == gather::one_compile_command) {
    const Environment environment = Environment::current();
    return profile_as_part({words[2], {words.begin() + 3, words.end()}, environment},
                           read_settings(environment));
  }
  if (words.size() > 1 && words[1] == gather::library_command)
    return exit_status_of(write_all(STDOUT_FILENO, gather_library_image(), "standard output"));
  if (words.size() > 1 && words[1] == gather_command)
    return print_gathered({words.begin() + 2, words.end()});
  if (words.size() == 3 && words[1] == stand_in_command) return print_stand_in(words[2]);
  if (words.size() == 3 && words[1] == routing_command) return print_routing(words[2]);
  return run_command(words);
}

}  // namespace
}  // namespace cukiln

int main(int count, char** words) {
  try {
    return cukiln::dispatch({words, words + count});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cukiln: %s\n", error.what());
    return 1;
  }
}
