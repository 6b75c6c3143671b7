#include "remote/conditions.hpp"

#include <elf.h>
#include <unistd.h>

#include "cache/large_files.hpp"
#include "cache/recording.hpp"

namespace cukiln {
namespace {

bool is_about_a_file(const Fact& fact) {
  return fact.kind == Fact::Kind::file || fact.kind == Fact::Kind::large_file;
}

// These differ between any two users, so what counts is where their searches end.
bool is_search_variable(std::string_view name) {
  return is_one_of(name, {"PATH", "LD_LIBRARY_PATH"});
}

// Where the search ends, or "". `tried` gets each path on the way.
std::string search(Condition::Kind kind, const std::string& name, const Machine& machine,
                   Words& tried) {
  const bool is_program = kind == Condition::Kind::program;
  Environment folders;
  folders.set("PATH", machine.tool_paths.get(is_program ? "PATH" : "LD_LIBRARY_PATH"));
  if (folders.get("PATH").empty()) return "";
  for (const std::string& path : folders.search_path(name)) {
    tried.push_back(path);
    if (is_program ? is_executable_file(path) : path_exists(path)) return path;
  }
  return "";
}

void add_searches(const Dependencies& dependencies, const Machine& machine,
                  std::vector<Condition>& conditions) {
  std::set<std::string> folders;
  for (const std::string& folder : split(machine.tool_paths.get("PATH"), ':'))
    folders.insert(real_path(folder.empty() ? "." : folder));
  folders.erase("");
  std::map<std::string, bool> known;
  const auto is_on_path = [&](const std::string& folder) {
    const auto [at, is_new] = known.try_emplace(folder);
    if (is_new) at->second = folders.contains(real_path(folder));
    return at->second;
  };
  std::set<std::pair<Condition::Kind, std::string>> searches;
  for (const Fact& fact : dependencies.facts()) {
    if (fact.kind == Fact::Kind::absent && is_on_path(fact.subject)) {
      for (const std::string& name : fact.names) searches.emplace(Condition::Kind::program, name);
    }
    if (!is_about_a_file(fact)) continue;
    const std::string_view name = base_name(fact.subject);
    if (is_on_path(folder_of(fact.subject))) searches.emplace(Condition::Kind::program, name);
    if (contains(name, ".so")) searches.emplace(Condition::Kind::library, name);
  }
  for (const auto& [kind, name] : searches) {
    Words tried;
    conditions.push_back({kind, name, machine.roots.portable(search(kind, name, machine, tried))});
  }
}

// gcc takes the resolved path only if that is shorter.
std::string system_header_name(const std::string& path) {
  const std::string resolved = real_path(path);
  return !resolved.empty() && resolved.size() < path.size() ? resolved : path;
}

// A tool that has followed a link must come to the same place on the other machine.
void add_links(const Dependencies& dependencies, const Roots& roots,
               std::vector<Condition>& conditions) {
  std::set<std::string_view> files;
  for (const Fact& fact : dependencies.facts()) {
    if (is_about_a_file(fact)) files.insert(fact.subject);
  }
  std::set<std::pair<std::string, std::string>> folders;
  for (const std::string_view file : files) {
    if (file.starts_with('/') && !roots.find(file)) continue;
    const std::string resolved = real_path(std::string(file));
    if (resolved != file && files.contains(resolved) &&
        folders.emplace(folder_of(file), folder_of(resolved)).second)
      conditions.push_back({Condition::Kind::link, roots.portable(file), roots.portable(resolved)});
  }
}

bool is_program_or_library(const std::string& path) {
  std::string magic(SELFMAG, '\0');
  const auto file = open_file(path, O_RDONLY | O_NONBLOCK);
  return file && read(file->get(), magic.data(), magic.size()) == SELFMAG && magic == ELFMAG;
}

Digest likeness_digest(const std::vector<Condition>& conditions, const Dependencies& dependencies,
                       const Roots& roots) {
  std::map<std::string_view, Stamp> stamps;
  for (const Fact& fact : dependencies.facts()) {
    if (is_about_a_file(fact) || fact.kind == Fact::Kind::folder)
      stamps.emplace(fact.subject, fact.stamp);
  }
  std::map<Likeness, std::string_view> firsts;
  KeyBuilder pairs("likeness", KeyLife::lasting);
  for (const Condition& condition : conditions) {
    const bool is_folder = condition.kind == Condition::Kind::folder;
    if (!is_folder && condition.kind != Condition::Kind::file) continue;
    const std::string path = roots.local(condition.subject);
    const auto [first, is_new] =
        firsts.try_emplace(is_folder ? Likeness::of_folder(stamps[path])
                                     : Likeness::of_file(condition.content, stamps[path]),
                           condition.subject);
    if (!is_new && (is_folder || (!is_program_or_library(path) && may_be_once_only(path))))
      pairs.add(first->second).add(condition.subject);
  }
  return pairs.key();
}

Result<> check_path(const Condition& condition, const std::string& path, const Store& store,
                    Dependencies& found) {
  if (condition.kind == Condition::Kind::listing) {
    const Digest names = listing_digest(path);
    found.add({Fact::Kind::listing, path, {}, names});
    if (names != condition.content) return fail("the names in {} differ", path);
    return {};
  }
  Dependencies seen;
  observe_path(path, seen);
  found.merge(seen);
  if (seen.facts().empty() || seen.facts().front().kind == Fact::Kind::absent)
    return fail("{} is missing here", path);
  const Fact& fact = seen.facts().front();
  const bool same = condition.kind == Condition::Kind::folder
                        ? fact.kind == Fact::Kind::folder
                        : is_about_a_file(fact) &&
                              content_of(fact, store, !seen.unrepeatable()) == condition.content;
  if (!same) return fail("{} differs", path);
  return {};
}

Result<> check_absent(const Condition& condition, const std::string& folder, Dependencies& found) {
  Words paths = split(condition.detail, '/');
  for (std::string& name : paths) name = fmt::format("{}/{}", folder, name);
  Dependencies seen;
  observe_paths(paths, seen);
  for (const Fact& fact : seen.facts()) {
    if (fact.kind != Fact::Kind::absent) return fail("{} exists only here", fact.subject);
  }
  if (const auto& reason = seen.unrepeatable()) return fail("{}", *reason);
  found.merge(seen);
  return {};
}

Result<> check_condition(const Condition& condition, const std::vector<Condition>& all,
                         const Machine& machine, Dependencies& found) {
  const std::string subject = machine.roots.local(condition.subject);
  const std::string detail = machine.roots.local(condition.detail);
  switch (condition.kind) {
    case Condition::Kind::variable:
      found.add({Fact::Kind::variable, subject, {}, condition.content});
      if (variable_digest(machine.environment, subject) == condition.content) return {};
      return fail("the variable {} differs", subject);
    case Condition::Kind::program:
    case Condition::Kind::library: {
      Words tried;
      const std::string path = search(condition.kind, subject, machine, tried);
      if (condition.kind == Condition::Kind::program) observe_paths(tried, found);
      if (path == detail) return {};
      return fail("{} is found in another place", subject);
    }
    case Condition::Kind::file:
    case Condition::Kind::folder:
    case Condition::Kind::listing:
      return check_path(condition, subject, machine.store, found);
    case Condition::Kind::absent:
      return check_absent(condition, subject, found);
    case Condition::Kind::link:
      if (real_path(subject) == detail) return {};
      return fail("a link leads from {} to another place", subject);
    case Condition::Kind::header_name:
      if (system_header_name(subject) == detail) return {};
      return fail("gcc has another path for {} here, through a link", subject);
    case Condition::Kind::terminal:
      if (machine.to_terminal != detail.empty()) return {};
      return fail("its messages were for {}", detail.empty() ? "a file" : "a terminal");
    case Condition::Kind::likeness:
      if (likeness_digest(all, found, machine.roots) == condition.content) return {};
      return fail("two include folders, or two equal headers, are one to gcc on only one machine");
  }
  return fail("it has a condition of an unknown kind");
}

}  // namespace

Result<std::vector<Condition>> make_conditions(const Dependencies& dependencies,
                                               const Machine& machine) {
  using Kind = Condition::Kind;
  const Words& roots = machine.roots.paths();
  std::map<Likeness, std::set<std::string>> paths_to_folder;
  for (const Fact& fact : dependencies.facts()) {
    if (fact.kind == Fact::Kind::folder)
      paths_to_folder[Likeness::of_folder(fact.stamp)].insert(normal_path(fact.subject + "/"));
  }
  std::vector<Condition> conditions;
  for (const Fact& fact : dependencies.facts()) {
    const std::string subject = machine.roots.portable(fact.subject);
    switch (fact.kind) {
      case Fact::Kind::variable:
        if (!is_search_variable(fact.subject))
          conditions.push_back({Kind::variable, fact.subject, "", fact.content});
        break;
      case Fact::Kind::file:
      case Fact::Kind::large_file:
        conditions.push_back({Kind::file, subject, "", TRY(content_of(fact, machine.store, true))});
        break;
      case Fact::Kind::folder:
        // A tool that resolves a path looks at the folders above its root on the way. One that a
        // link leads to as well may be an include folder, which gcc then takes only once.
        if (paths_to_folder[Likeness::of_folder(fact.stamp)].size() > 1 ||
            std::none_of(roots.begin(), roots.end(), [&](const std::string& root) {
              return root != fact.subject && is_inside(root, fact.subject);
            }))
          conditions.push_back({Kind::folder, subject});
        break;
      case Fact::Kind::listing:
        conditions.push_back({Kind::listing, subject, "", fact.content});
        break;
      case Fact::Kind::absent:
        conditions.push_back({Kind::absent, subject, join(fact.names, "/")});
        break;
    }
  }
  add_searches(dependencies, machine, conditions);
  add_links(dependencies, machine.roots, conditions);
  // The same on every machine, and with the quick checks and the project's own files first.
  std::sort(conditions.begin(), conditions.end(),
            [](const Condition& left, const Condition& right) {
              return Condition::fields(left) < Condition::fields(right);
            });
  conditions.push_back(
      {Kind::likeness, "", "", likeness_digest(conditions, dependencies, machine.roots)});
  return conditions;
}

void add_header_names(const std::set<std::string_view>& system_headers, const Roots& roots,
                      std::vector<Condition>& conditions) {
  for (const Condition& file : std::vector(conditions)) {
    const std::string path = roots.local(file.subject);
    if (file.kind != Condition::Kind::file || (path.starts_with('/') && !roots.find(path)))
      continue;
    const std::string name = system_header_name(path);
    if (system_headers.contains(name) || !is_plain_path(name))
      conditions.push_back({Condition::Kind::header_name, file.subject, roots.portable(name)});
  }
}

std::vector<Condition> search_conditions(const Dependencies& dependencies, const Machine& machine) {
  std::vector<Condition> conditions;
  add_searches(dependencies, machine, conditions);
  return conditions;
}

Result<> pin_spelled_roots(const Dependencies& dependencies, const Machine& machine,
                           const std::vector<Digest>& skipped, Pins& pins) {
  for (const Fact& fact : dependencies.facts()) {
    if (fact.kind == Fact::Kind::variable && !is_search_variable(fact.subject)) {
      pins.pin_mentioned(machine.environment.get(fact.subject),
                         fmt::format("the variable {} holds that path", fact.subject));
    }
    if (!is_about_a_file(fact) ||
        std::find(skipped.begin(), skipped.end(), fact.content) != skipped.end() ||
        is_program_or_library(fact.subject)) {
      continue;
    }
    const std::string text = TRY(read_file(fact.subject));
    if (digest_of(text) != TRY(content_of(fact, machine.store, true)))
      return fail("{} changed meanwhile", fact.subject);
    pins.pin_mentioned_in_source(text, fmt::format("{} holds that path", base_name(fact.subject)));
  }
  return {};
}

Result<Dependencies> check_conditions(const std::vector<Condition>& conditions,
                                      const Machine& machine) {
  Dependencies found;
  for (const Condition& condition : conditions)
    TRY(check_condition(condition, conditions, machine, found));
  found.settle();
  return found;
}

}  // namespace cukiln
