#include "accelerate/workspace.hpp"

namespace cukiln {

void add_ambient_variables(const Environment& environment, KeyBuilder& key) {
  for (const char* name :
       {"LD_LIBRARY_PATH", "LD_PRELOAD", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES"}) {
    key.add(variable_digest(environment, name));
  }
}

Workspace::Workspace(const Store& store, const Environment& environment,
                     const ScratchFolder& scratch, const Descriptor& hook_library,
                     const Cancellation& cancellation, AccelerationOptions options)
    : store(store),
      environment(environment),
      cache(store, environment),
      scratch(scratch),
      cancellation(cancellation),
      options(std::move(options)),
      hook_path_(hook_library.shared_path()) {}

Environment tool_environment(Environment result, const Plan& plan, const ScratchFolder& scratch,
                             const std::string& hook_path, bool to_terminal) {
  for (const auto& [name, value] : plan.variables.variables()) result.set(name, value);
  result.set("LD_PRELOAD", std::string(trim(hook_path + " " + result.get("LD_PRELOAD"))));
  result.set(hook::tool_variable, "1");
  result.set("TMPDIR", scratch.path());
  // Where ccache stands in for the host compiler, its hits would hide what a stage reads.
  result.set("CCACHE_DISABLE", "1");
  if (to_terminal) result.set(hook::terminal_variable, "1");
  return result;
}

Environment Workspace::tool_environment() const {
  return cukiln::tool_environment(environment, plan_, scratch, hook_path_, options.to_terminal);
}

Result<ToolRun> Workspace::observe(const Words& command, const Environment& extra,
                                   bool clock_matters) const {
  const Descriptor record = TRY(make_memory_file());
  Environment variables = tool_environment();
  variables.set(hook::record_variable, record.shared_path());
  for (const auto& [name, value] : extra.variables()) variables.set(name, value);

  Dependencies search;
  for (const std::string& path : variables.search_path(command.front())) {
    observe_path(path, search);
    if (is_executable_file(path)) break;
  }
  Finished finished = TRY(run_captured({command, variables}, cancellation));
  if (contains(finished.messages.err, hook_path_)) {
    return fail("{} cannot load cukiln's library", command.front());
  }
  Recording recording = read_record(TRY(read_whole(record, "the record")),
                                    {environment, scratch.path(), false, clock_matters});
  recording.dependencies.merge(search);
  return ToolRun{std::move(finished), std::move(recording)};
}

Result<ToolRun> Workspace::run(const Words& command, const Words& outputs, const Environment& extra,
                               bool clock_matters) const {
  ToolRun run = TRY(observe(command, extra, clock_matters));
  const std::string_view tool = base_name(command.front());
  if (!run.finished.exit.succeeded()) return fail("{} {}", tool, run.finished.exit.describe());
  for (const Words* writes : {&run.recording.foreign_writes, &run.recording.private_writes}) {
    for (const std::string& path : *writes) {
      const auto is_same = [&](const std::string& other) {
        return absolute_path(other) == absolute_path(path);
      };
      if (std::none_of(outputs.begin(), outputs.end(), is_same) && !has_word(plan_.removed, path) &&
          path_exists(path)) {
        return fail("{} wrote {}, which is not in nvcc's plan", tool, base_name(path));
      }
    }
  }
  return run;
}

KeyBuilder Workspace::tool_key(std::string_view purpose) const {
  KeyBuilder key(purpose);
  add_ambient_variables(environment, key);
  key.add(plan_.variables.assignments()).add(variable_digest(environment, "PATH"));
  key.add(options.to_terminal ? "terminal" : "");
  return key;
}

void Workspace::depend_on(const Dependencies& dependencies) {
  const std::lock_guard lock(mutex_);
  findings_.dependencies.merge(dependencies);
}

void Workspace::depend_here_on(const Dependencies& dependencies) {
  const std::lock_guard lock(mutex_);
  dependencies_here_.merge(dependencies);
}

Dependencies Workspace::dependencies_anywhere() const {
  const std::lock_guard lock(mutex_);
  return findings_.dependencies;
}

void Workspace::reused(const std::string& what) {
  const std::lock_guard lock(mutex_);
  findings_.reused.insert(what);
}

void Workspace::note(const std::string& text) {
  const std::lock_guard lock(mutex_);
  const std::string line = text.substr(0, text.find('\n'));
  if (!cancellation.requested() && !has_word(findings_.notes, line))
    findings_.notes.push_back(line);
}

Findings Workspace::findings() const {
  const std::lock_guard lock(mutex_);
  Findings all = findings_;
  all.dependencies.merge(dependencies_here_);
  return all;
}

}  // namespace cukiln
