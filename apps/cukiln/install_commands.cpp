// `cukiln --include-dir`, `cukiln completion` and `cukiln help`.
#include "base/embed.hpp"
#include "commands.hpp"
#include "terminal.hpp"

namespace cukiln {

EMBED_FILE(bash_completion, CUKILN_SOURCE_FOLDER "/completion/cukiln.bash")
EMBED_FILE(zsh_completion, CUKILN_SOURCE_FOLDER "/completion/cukiln.zsh")
EMBED_FILE(fish_completion, CUKILN_SOURCE_FOLDER "/completion/cukiln.fish")

namespace {

// A build folder has a link to the sources' headers at the same place.
Result<> print_include_folder() {
  const std::string folder = normal_path(folder_of(own_program()) + "/../include");
  if (!path_exists(folder + "/cukiln"))
    return fail("{} has no cukiln headers; install cukiln with pip, CMake or its .deb", folder);
  say(real_path(folder) + "\n");
  return {};
}

}  // namespace

void add_install_commands(CommandLine& line, Invocation& /*invocation*/) {
  auto& prints_folder = line.make<bool>();
  line.root().flag("--include-dir", prints_folder, "Print the folder of the headers, for -I");
  line.root().runs([&] { return prints_folder ? exit_status_of(print_include_folder()) : 0; });

  auto& shell = line.make<std::string>();
  Subcommand completion = line.add("completion", "Print a shell's script for completing commands",
                                   "completion fish > ~/.config/fish/completions/cukiln.fish");
  completion.option("shell", shell, "The shell").required().one_of({"bash", "zsh", "fish"});
  completion.runs([&] {
    say(std::string(shell == "bash"  ? bash_completion()
                    : shell == "zsh" ? zsh_completion()
                                     : fish_completion()));
    return 0;
  });

  auto& names = line.make<Words>();
  Subcommand help =
      line.add("help", "Show a command's options and an example", "help tile compile");
  help.option("command", names, "Its name (default: list them all)");
  help.runs(
      [&] { return line.help(names).map([](const std::string& text) { return say(text), 0; }); });
}

}  // namespace cukiln
