#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "terminal.hpp"

namespace cukiln {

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

  // What follows `run` is another program's command line, and no option of cukiln's.
  Words own(words.begin() + (words.empty() ? 0 : 1), words.end());
  if (own.size() > 1 && own[0] == "run" && (own[1] == "--" || !own[1].starts_with('-'))) {
    command.assign(own.begin() + (own[1] == "--" ? 2 : 1), own.end());
    own.resize(1);
  }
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
