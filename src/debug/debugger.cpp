#include "debug/debugger.hpp"

#include <fnmatch.h>

#include "base/embed.hpp"
#include "base/file.hpp"
#include "formats/json.hpp"
#include "store/store.hpp"

namespace cukiln {

EMBED_FILE(gdb_extension, CUKILN_SOURCE_FOLDER "/python/cukiln/_gdb/extension.py")
EMBED_FILE(gdb_focus, CUKILN_SOURCE_FOLDER "/python/cukiln/_gdb/focus.py")
EMBED_FILE(gdb_frames, CUKILN_SOURCE_FOLDER "/python/cukiln/_gdb/frames.py")
EMBED_FILE(gdb_hooks, CUKILN_SOURCE_FOLDER "/python/cukiln/_gdb/hooks.py")
EMBED_FILE(gdb_notation, CUKILN_SOURCE_FOLDER "/python/cukiln/_gdb/notation.py")

namespace {

// gdb matches a pattern with slashes against the end of a path, and its '*' matches no slash.
std::string skip_commands(const StepOptions& options) {
  if (options.step_into_all) return "";
  Words patterns = default_plumbing_files();
  patterns.insert(patterns.end(), options.plumbing.begin(), options.plumbing.end());
  std::string commands;
  for (const std::string& pattern : patterns) {
    // A wanted file may lie under a pattern, or the reverse.
    const auto overlaps = [&](const std::string& wanted) {
      const auto covers = [](const std::string& glob, const std::string& path) {
        return fnmatch(("*/" + glob).c_str(), ("/" + path).c_str(), FNM_LEADING_DIR) == 0;
      };
      return covers(wanted, pattern) || covers(pattern, wanted);
    };
    if (std::none_of(options.step_into.begin(), options.step_into.end(), overlaps) &&
        !contains(pattern, "\n"))
      commands += fmt::format("skip -gfi {}\n", to_text(pattern));
  }
  return commands;
}

}  // namespace

Result<std::string> install_debugger_script(const std::string& store_folder,
                                            const StepOptions& options) {
  TRY(check_store_is_named(store_folder));
  // A line that only device code has is unknown until its module loads.
  const std::string commands = "set breakpoint pending on\n" + skip_commands(options);
  const std::array<std::pair<std::string_view, std::string_view>, 5> modules{
      {{"extension", gdb_extension()},
       {"focus", gdb_focus()},
       {"frames", gdb_frames()},
       {"hooks", gdb_hooks()},
       {"notation", gdb_notation()}}};
  KeyBuilder key("gdb");
  for (const auto& [name, text] : modules) key.add(text);
  const std::string folder = fmt::format("{}/gdb/{}", store_folder, key.add(commands).key().hex());
  // Python comes last, since a cuda-gdb without it stops there.
  const std::string script = fmt::format(
      "{}python import sys; sys.path.append({}); from _cukiln_gdb.extension import register; "
      "register()\n",
      commands, to_text(folder));
  TRY(make_folders(folder + "/_cukiln_gdb"));
  for (const auto& [name, text] : modules)
    TRY(ensure_file(fmt::format("{}/_cukiln_gdb/{}.py", folder, name), text));
  TRY(ensure_file(folder + "/start.gdb", script));
  return folder + "/start.gdb";
}

}  // namespace cukiln
