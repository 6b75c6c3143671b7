#include "debug_commands.hpp"

#include "api/calls.hpp"
#include "base/stopwatch.hpp"
#include "debug/debugger.hpp"
#include "debug/memory_watch.hpp"
#include "outputs.hpp"
#include "real_compiler.hpp"
#include "signals.hpp"
#include "terminal.hpp"
#include "toolchain/locate.hpp"

namespace cukiln {
namespace {

constexpr std::string_view what_a_debug_build_changes =
    "this is a debug build, and this is said once:\n"
    "  Kernels run thousands of times slower, so give them small problems.\n"
    "  ptxas ignores setmaxnreg and serialises wgmma, which may hide races.\n"
    "  -arch=sm_90a and its like leave out the generic PTX for later GPUs.\n"
    "  A library's plumbing takes no breakpoints; --step-into GLOB brings it back.";

std::string memory_advice(const MemoryExcess& excess, const DebugOptions& options) {
  return fmt::format(
      "{} was ended at {}, since the build may use {} ({}). {}", excess.program,
      format_size(excess.its_bytes), format_size(excess.limit),
      options.memory_limit > 0 ? "the limit that was set" : "what this machine can spare",
      excess.program == "ptxas" ? "ptxas grows with the number of functions: step into fewer "
                                  "files, name more with --plumbing, or raise --memory."
                                : "Instantiate fewer kernels in this file, run fewer compiles at "
                                  "once, or raise --memory.");
}

// Sets `excess` if the memory limit ended one of its processes.
template <class Work>
auto within_memory(const DebugOptions& options, std::optional<MemoryExcess>& excess,
                   const Work& work) {
  MemoryWatch watch(options, complain);
  auto result = work();
  excess = watch.finish();
  return result;
}

}  // namespace

int build_for_debugging(CompileRequest request, const Settings& settings) {
  const Stopwatch stopwatch;

  if (!settings.store_folder.empty() && settings.store().prepare() &&
      !settings.store().seen_before(KeyBuilder("what a debug build changes").key())) {
    complain(what_a_debug_build_changes);
  }
  std::optional<MemoryExcess> excess;
  const auto attempt = [&] { return compile(request, settings, cancel_on_signals()); };
  CompileReport report = within_memory(settings.debug, excess, attempt);
  const auto has_failed = [&] {
    return report.outcome == Outcome::passthrough && received_signal() == 0;
  };
  if (has_failed() && excess && excess->its_bytes < excess->limit &&
      job_limit(request.environment) > 1) {
    complain(fmt::format("the stages need over {} together, so they run one at a time",
                         format_size(excess->limit)));
    request.environment.set("CUKILN_JOBS", "1");
    report = within_memory(settings.debug, excess, attempt);
  }
  if (received_signal() != 0) return end_by_signal(received_signal());
  print(report.messages);
  Result<Exit> exit = Exit{};
  if (has_failed() && !excess) {
    complain(fmt::format("plain nvcc -G runs instead, within the memory limit, because {}",
                         report.reason));
    exit = within_memory(settings.debug, excess, [&] { return run_real_compiler(request); });
  }
  if (has_failed() && excess) {
    report.reason = memory_advice(*excess, settings.debug);
    complain(report.reason);
    exit = Exit{.status = 1};
  }
  return end_compile(request, settings, report, stopwatch, exit);
}

int show_calls(const CallsCommand& options, const Words& command, Settings settings) {
  settings.acceleration.to_terminal = isatty(STDERR_FILENO) != 0;
  const auto show = [&]() -> Result<> {
    const auto place =
        options.place.empty() ? std::nullopt : std::optional(TRY(parse_place(options.place)));
    TRY(check_outputs({options.json_path, options.html_path}, command));
    const CompileRequest request = TRY(request_to_nvcc(command));
    std::optional<MemoryExcess> excess;
    const auto index = within_memory(settings.debug, excess, [&] {
      return find_calls(request, settings, options.names_folded, cancel_on_signals());
    });
    if (!index)
      return fail("{}", excess ? memory_advice(*excess, settings.debug) : index.error().message);
    const auto answer = place ? std::optional(TRY(calls_at(*index, *place))) : std::nullopt;
    if (options.json_path.empty() && options.html_path.empty())
      say(answer ? answer_text(*index, *answer, options.shown) : tree_text(*index, options.shown));
    TRY(write_output(options.json_path, [&] {
      return answer ? answer_json(*index, *answer) : tree_json(*index, options.shown);
    }));
    return write_output(options.html_path, [&] { return calls_page(*index, options.shown); });
  };
  const Result<> result = show();
  return received_signal() != 0 ? end_by_signal(received_signal()) : exit_status_of(result);
}

int start_debugger(const std::string& debugger, const Words& arguments, const Settings& settings) {
  const Environment environment = Environment::current();
  const auto start = [&]() -> Result<> {
    const std::string program =
        TRY(debugger.empty()
                ? find_toolkit_program(
                      "cuda-gdb", "install it with the CUDA toolkit, or name it with --debugger",
                      environment)
                : debugger);
    const std::string script =
        TRY(install_debugger_script(settings.store_folder, settings.debug.step));
    Words command{program, "-ix", script};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return tl::unexpected(replace_process({command, environment}));
  };
  exit_status_of(start());
  return not_found_status;
}

int print_debugger_script(const Settings& settings) {
  return exit_status_of(install_debugger_script(settings.store_folder, settings.debug.step)
                            .map([](const std::string& path) { say(path + "\n"); }));
}

}  // namespace cukiln
