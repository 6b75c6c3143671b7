#include <CLI/CLI.hpp>

#include "base/file.hpp"
#include "commands.hpp"
#include "debug_commands.hpp"
#include "launcher.hpp"
#include "profile/views.hpp"
#include "profile_commands.hpp"
#include "terminal.hpp"
#include "tile_commands.hpp"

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

void add_step_options(CLI::App& app, StepOptions& options) {
  const auto add_patterns = [&](const char* name, Words& patterns, const char* summary) {
    app.add_option_function<Words>(
           name,
           [&](const Words& more) { patterns.insert(patterns.end(), more.begin(), more.end()); },
           summary)
        ->type_name("GLOB")
        ->allow_extra_args(false);
  };
  add_patterns("--step-into", options.step_into, "Treat these files as your own");
  app.add_flag_callback(
      "--step-into-all", [&] { options.step_into_all = true; }, "Treat nothing as plumbing");
  add_patterns("--library", options.libraries, "These files are a library's");
  add_patterns("--plumbing", options.plumbing, "All in these files is plumbing");
}

template <class Size>
void add_size_option(CLI::App& app, const char* name, Size& size, const char* summary) {
  app.add_option_function<std::string>(
         name,
         [&size, name](const std::string& text) {
           const auto parsed = parse_size(text);
           if (!parsed) throw CLI::ValidationError(name, "give a size such as 32K or 16G");
           size = *parsed;
         },
         summary)
      ->type_name("SIZE");
}

void add_calls_options(CLI::App& app, CallsCommand& command) {
  app.add_option("--at", command.place, "Only the calls on this line")->type_name("FILE:LINE");
  app.add_option("--json", command.json_path, "Write JSON; - is standard output");
  app.add_option("--html", command.html_path, "Write a page with the tree and the sources");
  app.add_option("--depth", command.shown.depth, "Levels below each kernel")
      ->check(CLI::PositiveNumber);
  app.add_flag("--all", command.shown.all, "Show plumbing, and every instantiation");
  app.add_flag("--full-names", command.shown.full_names, "Do not shorten names");
  app.add_flag("--name-folded", command.names_folded,
               "Trace cicc, to name the templates of folded calls");
}

// Another program's words start after `--`, or after the subcommand's own options.
Words take_command(Words& own, const CLI::App& app) {
  if (own.size() < 2 || !is_one_of(own[0], {"run", "profile", "debug", "calls", "gdb", "key"}))
    return {};
  auto end = own.begin() + 1;
  if (is_one_of(own[0], {"run", "profile"})) {
    if (end->starts_with('-')) end = std::find(own.begin(), own.end(), "--");
  } else {
    const CLI::App& subcommand = *app.get_subcommand(own[0]);
    for (; end != own.end() && end->starts_with('-') && *end != "--"; ++end) {
      const CLI::Option* option = subcommand.get_option_no_throw(end->substr(0, end->find('=')));
      if (option == nullptr && own[0] == "gdb") break;
      if (option != nullptr && option->get_items_expected_min() > 0 && !contains(*end, "=") &&
          end + 1 != own.end())
        ++end;
    }
  }
  Words command(end != own.end() && *end == "--" ? end + 1 : end, own.end());
  own.erase(end, own.end());
  return command;
}

void require_nvcc(const Words& command) {
  if (command.size() < 2 || !contains(base_name(command.front()), "nvcc"))
    throw CLI::ValidationError(
        "give an nvcc command after the options, such as: nvcc -arch=sm_90a kernel.cu");
}

}  // namespace

int run_command(const Words& words) {
  const Environment environment = Environment::current();
  Settings settings = read_settings(environment);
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

  auto* debug = add("debug", "Make a -G build that finishes and can be stepped",
                    "debug nvcc -g -G -arch=sm_90a gemm.cu");
  add_step_options(*debug, settings.debug.step);
  add_size_option(*debug, "--memory", settings.debug.memory_limit,
                  "The limit for all stages together (default: what the machine can spare)");
  add_size_option(*debug, "--stack", settings.debug.stack,
                  "Each thread's stack, in place of the estimate; 0 leaves it alone");
  debug->callback([&] {
    require_nvcc(command);
    status = launch(command.front(), {command.begin() + 1, command.end()}, settings, true);
  });

  CallsCommand calls_command;
  auto* calls = add("calls", "Show which overload each call in a kernel resolved to",
                    "calls --at gemm.cu:42 nvcc -arch=sm_90a gemm.cu");
  add_calls_options(*calls, calls_command);
  add_step_options(*calls, settings.debug.step);
  add_size_option(*calls, "--memory", settings.debug.memory_limit,
                  "The limit for all stages together");
  calls->callback([&] {
    require_nvcc(command);
    status = show_calls(calls_command, command, settings);
  });

  std::string debugger;
  bool prints_script = false;
  auto* gdb = add("gdb", "Start cuda-gdb with CuTe made readable; other words go to it",
                  "gdb --args ./gemm --m=128");
  gdb->add_option("--debugger", debugger, "The program to start (default: cuda-gdb)");
  gdb->add_flag("--script", prints_script,
                "Print the path of the script that sets it up, for an IDE");
  add_step_options(*gdb, settings.debug.step);
  gdb->callback([&] {
    status = prints_script ? print_debugger_script(settings)
                           : start_debugger(debugger, command, settings);
  });

  TileCommand tile_command;
  const auto add_tile_options = [&](CLI::App& subcommand, bool takes_several) {
    subcommand.add_option("-O,--opt-level", tile_command.opt_level, "0 to 3 (default: 3)");
    auto* target = subcommand.add_option("--target", tile_command.targets, "Such as sm_120")
                       ->allow_extra_args(false);
    return takes_several ? target->delimiter(',') : target->expected(1);
  };
  auto* tile = add("tile", "Print, compile or cache Tile IR bytecode", "tile print kernel.tilebc");
  tile->require_subcommand(1);
  auto* tile_print = tile->add_subcommand("print", "Show bytecode as text")
                         ->footer("Example:\n  cukiln tile print kernel.tilebc");
  tile_print->add_option("files", tile_command.files, "- is standard input")->required();
  tile_print->add_flag("--lineinfo", tile_command.with_lines, "Show source locations");
  tile_print->callback([&] { status = print_tile(tile_command); });
  auto* tile_compile =
      tile->add_subcommand("compile", "Run tileiras through the store")
          ->footer("Example:\n  cukiln tile compile kernel.tilebc --target sm_120 -o kernel.cubin");
  tile_compile->add_option("file", tile_command.files, "- is standard input")
      ->required()
      ->expected(1);
  tile_compile->add_option("-o,--output", tile_command.output, "The cubin; - is standard output")
      ->required();
  tile_compile->add_flag("--lineinfo", tile_command.with_lines, "Keep line information");
  add_tile_options(*tile_compile, false)->required();
  tile_compile->callback([&] { status = compile_tile(tile_command, settings); });
  auto* tile_warm = tile->add_subcommand("warm", "Fill a cutile-rs cache")
                        ->footer("Example:\n  cukiln tile warm *.bc --target sm_100,sm_120");
  tile_warm->add_option("files", tile_command.files, "Bytecode that cutile-rs wrote")->required();
  tile_warm->add_option("--cache", tile_command.cache, "Its folder (default: cutile-rs's)");
  add_tile_options(*tile_warm, true)->required();
  tile_warm->callback([&] { status = warm_cutile_cache(tile_command, settings); });
  add("tileiras", "Do tileiras's job through the store; also a link named tileiras",
      "tileiras --gpu-name sm_120 kernel.tilebc -o kernel.cubin");

  auto* key = add("key", "Print the key of an nvcc command or of Tile IR; compile nothing",
                  "key --tile kernel.tilebc --target sm_120");
  auto* key_file = key->add_option("--tile", tile_command.files, "Bytecode, for cutile-rs's key")
                       ->expected(1)
                       ->allow_extra_args(false);
  key_file->needs(add_tile_options(*key, false)->needs(key_file));
  key->callback([&] {
    if (tile_command.files.empty()) require_nvcc(command);
    if (!tile_command.files.empty() && !command.empty()) throw CLI::ExtrasError(command);
    status = command.empty() ? print_tile_key(tile_command, settings)
                             : print_result_key(command, settings);
  });

  std::string bundle;
  Words keys;
  auto* exporter =
      add("export", "Write KernelCompiler's kernels to one file", "export kernels.cukiln");
  exporter->add_option("file", bundle, "- is standard output")->required();
  exporter->add_option("keys", keys, "l1 keys (default: all)");
  exporter->callback([&] { status = export_kernels(bundle, keys, settings); });
  auto* importer = add("import", "Add exported kernels to the store", "import kernels.cukiln");
  importer->add_option("file", bundle, "- is standard input")->required();
  importer->callback([&] { status = import_kernels(bundle, settings); });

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
  command = take_command(own, app);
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
