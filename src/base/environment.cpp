#include "base/environment.hpp"

#include <unistd.h>

#include "base/file.hpp"

namespace cukiln {

Environment Environment::current() {
  Words assignments;
  for (char** entry = environ; *entry != nullptr; ++entry) assignments.emplace_back(*entry);
  return from(assignments);
}

Environment Environment::from(const Words& assignments) {
  Environment result;
  for (const std::string_view text : assignments) {
    if (const std::size_t equals = text.find('='); equals != std::string_view::npos)
      result.variables_.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return result;
}

std::optional<std::string> Environment::find(std::string_view name) const {
  const auto found = variables_.find(name);
  if (found == variables_.end()) return std::nullopt;
  return found->second;
}

Words Environment::assignments() const {
  Words result;
  for (const auto& [name, value] : variables_) result.push_back(fmt::format("{}={}", name, value));
  return result;
}

Words Environment::search_path(const std::string& program) const {
  if (contains(program, "/")) return {program};
  Words paths = split(find("PATH").value_or("/bin:/usr/bin"), ':');
  for (std::string& path : paths) path = fmt::format("{}/{}", path.empty() ? "." : path, program);
  return paths;
}

std::string Environment::find_program(const std::string& program) const {
  for (const std::string& path : search_path(program)) {
    if (is_executable_file(path)) return path;
  }
  return "";
}

void Environment::put_first(const std::string& name, const std::string& item) {
  const std::string before = get(name);
  Words items = before.empty() ? Words{} : split(before, ':');
  std::erase(items, item);
  items.insert(items.begin(), item);
  set(name, join(items, ":"));
}

}  // namespace cukiln
