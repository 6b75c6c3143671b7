#include "commands.hpp"

#include "terminal.hpp"

namespace cukiln {
namespace {

// What the scripts in completion/ call.
constexpr const char* complete_command = "__complete";

}  // namespace

Result<> require_nvcc(const Words& command) {
  if (command.size() < 2 || !contains(base_name(command.front()), "nvcc"))
    return fail("give an nvcc command after the options, such as: nvcc -arch=sm_90a kernel.cu");
  return {};
}

int run_command(const Words& words, Invocation& invocation) {
  CommandLine line;
  // In the order of --help.
  for (const auto add_group :
       {add_compile_commands, add_batch_command, add_profile_commands, add_debug_commands,
        add_tile_commands, add_store_commands, add_install_commands}) {
    add_group(line, invocation);
  }

  const std::string first = words.size() > 1 ? words[1] : "";
  if (first == complete_command) {
    say(line.complete({words.begin() + 2, words.end()}));
    return 0;
  }
  if (first != "doctor") {
    for (const std::string& complaint : invocation.settings.complaints) complain(complaint);
  }
  return line.run({words.begin() + (words.empty() ? 0 : 1), words.end()});
}

}  // namespace cukiln
