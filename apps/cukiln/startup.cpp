#include "startup.hpp"

#include <cstdlib>

#include "accelerate/templates/lto_link.hpp"
#include "api/settings_file.hpp"
#include "terminal.hpp"

namespace cukiln {
namespace {

Words variables_from_files;

// cukiln colours nothing itself. Neither NVIDIA's front ends nor gcc know NO_COLOR, but each has a
// variable of its own.
void honour_no_color() {
  const char* value = std::getenv("NO_COLOR");
  if (value == nullptr || *value == '\0' || isatty(STDERR_FILENO) == 0) return;
  setenv("NOCOLOR", "1", 1);
  setenv("GCC_COLORS", "", 1);
}

}  // namespace

void prepare_environment(const Words& words) {
  // The cukiln that this one starts may run in another folder.
  if (const char* chosen = std::getenv(settings_file_variable);
      chosen != nullptr && *chosen != '\0')
    setenv(settings_file_variable, absolute_path(chosen).c_str(), 1);
  FileSettings settings = read_settings_files();
  for (const auto& [name, value] : settings.variables.variables()) {
    setenv(name.c_str(), value.c_str(), 0);
    variables_from_files.push_back(name);
  }
  if (const char* remote = std::getenv("CUKILN_REMOTE");
      settings.lacks_remote_setting && remote != nullptr && *remote != '\0') {
    setenv("CUKILN_REMOTE", "", 1);
    settings.complaints.emplace_back(
        "CUKILN_REMOTE is ignored until the settings file is mended, since that may hold its key");
  }
  // What an internal command prints is read by a program, and may be stored with a result.
  if (words.size() < 2 || !(words[1].starts_with("__") || words[1] == link_command)) {
    for (const std::string& complaint : settings.complaints) complain(complaint);
  }
  honour_no_color();
}

Environment without_file_secrets(Environment environment) {
  for (const std::string& name : variables_from_files) {
    if (holds_a_secret(name)) environment.unset(name);
  }
  return environment;
}

Environment without_file_settings(Environment environment) {
  for (const std::string& name : variables_from_files) environment.unset(name);
  return environment;
}

}  // namespace cukiln
