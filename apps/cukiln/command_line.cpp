#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "profile/views.hpp"
#include "profile_commands.hpp"
#include "terminal.hpp"

namespace cukiln {
namespace {

void add_table_options(CLI::App& app, SummaryOptions& options) {
  app.add_option("--top", options.top, "Rows in each table (default: what fits one screen)")
      ->check(CLI::PositiveNumber);
  app.add_flag("--full-names", options.full_names, "Do not shorten names");
}

void add_profile_options(CLI::App& app, ProfileCommand& command) {
  app.add_option("--from", command.logs, "Read timing logs or saved profiles; - is standard input");
  app.add_option("--json", command.json_path, "Write the profile as JSON");
  app.add_option("--trace", command.trace_path, "Write a Perfetto trace");
  app.add_option("--html", command.html_path,
                 "Write a page with a timeline, flame graph and tables");
  add_table_options(app, command.summary);
  app.add_option("--view", command.summary.views, "Show only these tables")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(view_keys()));
  app.add_flag("--by-total", command.summary.by_total, "Rank by inclusive time, not by self time");
  app.add_flag("--stages-only", command.options.stages_only, "Time nvcc's stages, with no detail");
  app.add_flag("--passes", command.options.passes, "Also time the LLVM passes inside cicc");
  app.add_flag("--all-names", command.options.all_names, "Keep the full names of short spans too");
  app.add_flag("--use-store", command.options.use_store,
               "Time the stages of `cukiln nvcc` instead");
  app.add_flag("--calibrate", command.options.calibrate,
               "Measure the cost of tracing, with an untraced run");
}

// What follows `--`, or a subcommand's first word if that is no option, is another program's.
Words take_command(Words& own) {
  if (own.size() < 2 || !is_one_of(own[0], {"run", "profile"})) return {};
  const auto end =
      own[1].starts_with('-') ? std::find(own.begin(), own.end(), "--") : own.begin() + 1;
  Words command(end != own.end() && *end == "--" ? end + 1 : end, own.end());
  own.erase(end, own.end());
  return command;
}

}  // namespace

int run_command(const Words& words) {
  const Environment environment = Environment::current();
  const Settings settings = read_settings(environment);
  CLI::App app("A drop-in nvcc that is many times faster on new and edited kernels.", "cukiln");
  app.set_version_flag("--version", "cukiln " CUKILN_VERSION);
  app.require_subcommand(0, 1);
  const auto add = [&](const char* name, const char* summary, const char* example) {
    return app.add_subcommand(name, summary)->footer(fmt::format("Example:\n  cukiln {}", example));
  };
  int status = 0;

  add("nvcc", "Do nvcc's job, faster; also /path/to/nvcc, or a link named nvcc",
      "nvcc -c kernel.cu");

  Words command;
  auto* run = add("run", "Run a program with its compiles routed through cukiln",
                  "run -- python script.py");
  run->prefix_command()->callback([&] { status = run_routed(environment, settings, command); });

  std::string database;
  unsigned jobs = 0;
  auto* batch = add("batch", "Compile a compile_commands.json, ordered for reuse",
                    "batch build/compile_commands.json -j 8");
  batch->add_option("database", database, "The compile_commands.json, or its folder")->required();
  batch->add_option("-j,--jobs", jobs, "Compiles at once (default: one for each processor)")
      ->check(CLI::Range(1, 4096));
  batch->callback([&] {
    status = compile_batch(environment, database, jobs > 0 ? jobs : job_limit(environment));
  });

  ProfileCommand profile_command;
  auto* profile = add("profile", "Show where a compile's or a build's time goes",
                      "profile --html k.html -- nvcc -c k.cu");
  add_profile_options(*profile, profile_command);
  profile->callback([&] {
    profile_command.command = command;
    status = run_profile(profile_command);
  });

  DiffCommand diff_command;
  auto* diff = add("diff", "Show what changed between two profiles",
                   "diff old.json new.json --fail-over 10%");
  diff->add_option("old", diff_command.before, "A profile or a timing log")->required();
  diff->add_option("new", diff_command.after, "Another")->required();
  diff->add_option("--fail-over", diff_command.limit,
                   "Exit with 1 if the total grew by more: 10% or 1.5s");
  diff->add_option("--json", diff_command.json_path, "Write the changes as JSON");
  add_table_options(*diff, diff_command.summary);
  diff->callback([&] { status = run_diff(diff_command); });

  bool as_json = false;
  auto* stats = add("stats", "Show the store's counters and its snapshots", "stats --json");
  stats->add_flag("--json", as_json, "Print JSON");
  stats->callback([&] { status = show_stats(settings, as_json); });

  add("explain", "Say why the last compile missed, and what it reused", "explain")->callback([&] {
    status = explain_last_compile(settings);
  });
  add("doctor", "Try each method on this machine", "doctor")->callback([&] {
    status = run_doctor(environment, settings);
  });
  add("clear", "Empty the store and stop its snapshots", "clear")->callback([&] {
    status = clear_store(settings);
  });
  add("stop", "Stop the store's snapshots", "stop")->callback([&] {
    status = stop_snapshots(settings);
  });

  Words own(words.begin() + (words.empty() ? 0 : 1), words.end());
  command = take_command(own);
  if (own.empty()) own.emplace_back("--help");
  if (own[0] != "doctor")
    std::for_each(settings.complaints.begin(), settings.complaints.end(), complain);
  try {
    app.parse(Words(own.rbegin(), own.rend()));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return status;
}

}  // namespace cukiln
