#include "engine/tool_runner.hpp"

namespace cukiln {
namespace {

// cukiln keeps more files in the temporary folder at once than nvcc does.
constexpr std::uint64_t ample_room = std::uint64_t{256} << 20U;

// Nor would nvcc have run stages side by side.
bool blames_the_machine(std::string_view messages) {
  constexpr std::array signs{"No space left",
                             "quota exceeded",
                             "File too large",
                             "Killed",
                             "Terminated",
                             "ut of memory",
                             "annot allocate memory",
                             "Too many open",
                             "temporarily unavailable",
                             "internal compiler error",
                             "Internal Compiler Error"};
  return std::any_of(signs.begin(), signs.end(),
                     [&](std::string_view sign) { return contains(messages, sign); });
}

}  // namespace

void add_ambient_variables(const Environment& environment, KeyBuilder& key) {
  for (const char* name :
       {"LD_LIBRARY_PATH", "LD_PRELOAD", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES"})
    key.add(variable_digest(environment, name));
}

void add_trust(const Settings& settings, KeyBuilder& key) {
  if (settings.remote.is_signed()) key.add(sha256(settings.remote.read_team_key().value_or("")));
}

Products ToolRun::products() && {
  return {.messages = std::move(finished.messages),
          .cpu_seconds = finished.exit.cpu_seconds,
          .dependencies = std::move(recording.dependencies)};
}

Environment ToolRunner::environment() const {
  Environment result = without_secrets(user_);
  for (const auto& [name, value] : variables_.variables()) result.set(name, value);
  result.set("LD_PRELOAD",
             std::string(trim(hook_library_.shared_path() + " " + result.get("LD_PRELOAD"))));
  result.set(hook::tool_variable, "1");
  result.set(nesting_variable, "1");
  result.set("TMPDIR", scratch_->path());
  // Where ccache stands in for the host compiler, its hits would hide what a stage reads.
  result.set("CCACHE_DISABLE", "1");
  if (to_terminal_) result.set(hook::terminal_variable, "1");
  return result;
}

KeyBuilder ToolRunner::key(std::string_view purpose) const {
  KeyBuilder key(purpose);
  add_ambient_variables(user_, key);
  key.add(variables_.assignments()).add(variable_digest(user_, "PATH"));
  key.add(to_terminal_ ? "terminal" : "");
  return key;
}

Result<ToolRun> ToolRunner::observe(const Words& command, const RunOptions& options) const {
  const Descriptor record = TRY(make_memory_file());
  Environment variables = environment();
  variables.set(hook::record_variable, record.shared_path());
  if (options.is_speculative) variables.set(hook::confined_variable, scratch_->path());
  for (const auto& [name, value] : options.variables.variables()) variables.set(name, value);

  Dependencies search;
  for (const std::string& path : variables.search_path(command.front())) {
    observe_path(path, search);
    if (!is_executable_file(path)) continue;
    observe_program(path, search);
    break;
  }
  Finished finished = TRY(run_captured({command, variables}, cancellation_));
  if (contains(finished.messages.err, hook_library_.shared_path()))
    return decline(because::toolkit, "{} cannot load cukiln's library", command.front());
  Recording recording =
      read_record(TRY(read_whole(record, "the record")), {user_, scratch_->path()});
  recording.dependencies.merge(search);
  if (options.reads_source && recording.read_the_clock)
    recording.dependencies.mark_unrepeatable("the source uses the date or the time");
  return ToolRun{std::move(finished), std::move(recording)};
}

Result<ToolRun> ToolRunner::run(const Words& command, const Words& outputs,
                                const RunOptions& options) const {
  ToolRun run = TRY(observe(command, options));
  const std::string_view tool = base_name(command.front());
  // cicc leaves a temporary file when it fails.
  if (!run.finished.exit.succeeded()) run.recording.private_writes.clear();
  for (const Words* writes : {&run.recording.foreign_writes, &run.recording.private_writes}) {
    for (const std::string& path : *writes) {
      const auto is_same = [&](const std::string& other) {
        return absolute_path(other) == absolute_path(path);
      };
      if (std::none_of(outputs.begin(), outputs.end(), is_same) &&
          !has_word(options.leftovers, path) && path_exists(path))
        return decline(because::side_file, "{} wrote {}, which is not in nvcc's plan", tool,
                       base_name(path));
    }
  }
  if (!run.finished.exit.succeeded()) return tl::unexpected(failure_of(tool, run.finished));
  return run;
}

Error ToolRunner::failure_of(std::string_view tool, const Finished& finished) const {
  const Exit& exit = finished.exit;
  if (exit.status == hook::confined_status)
    return decline(because::side_file, "{} would write another file", tool).value();
  Error error{.message = fmt::format("{} {}", tool, exit.describe()),
              .diagnostics = finished.messages,
              .status = exit.status};
  if (exit.signal == 0 && exit.status != hook::lost_record_status && !finished.messages.empty() &&
      !blames_the_machine(finished.messages.err) && free_space(scratch_->path()) >= ample_room)
    error.kind = Error::Kind::rejected;
  return error;
}

}  // namespace cukiln
