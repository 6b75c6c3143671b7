#include "debug_commands.hpp"

#include "debug/debugger.hpp"
#include "debug/memory_watch.hpp"
#include "outputs.hpp"
#include "real_compiler.hpp"
#include "signals.hpp"
#include "terminal.hpp"
#include "toolchain/locate.hpp"
#include "tools/calls.hpp"
#include "tools/nvcc.hpp"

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

// For the cukiln beneath a wrapper script, which does not see this one's options.
Request with_debug_variables(Request request, const DebugOptions& options) {
  Environment& variables = request.environment;
  variables.set("CUKILN_DEBUG", "1");
  variables.set("CUKILN_DEBUG_MEMORY", fmt::format("{}B", options.memory_limit));
  if (options.stack) variables.set("CUKILN_DEBUG_STACK", std::to_string(*options.stack));
  variables.set("CUKILN_STEP_INTO", join(options.step.step_into, ":"));
  variables.set("CUKILN_STEP_INTO_ALL", options.step.step_into_all ? "1" : "0");
  variables.set("CUKILN_LIBRARIES", join(options.step.libraries, ":"));
  variables.set("CUKILN_PLUMBING", join(options.step.plumbing, ":"));
  return request;
}

}  // namespace

int build_for_debugging(const Request& request, Settings settings) {
  if (!settings.store_folder.empty() && settings.store().prepare() &&
      !settings.store().seen_before(
          KeyBuilder("what a debug build changes", KeyLife::lasting).key())) {
    complain(what_a_debug_build_changes);
  }
  std::optional<MemoryWatch> watch;
  std::optional<MemoryExcess> excess;
  bool tries_again = false;
  const auto fall_back = [&](const Error& cause) -> Result<Exit> {
    excess = watch->finish();
    if (cause.reason == because::wrapper)
      return run_wrapper(with_debug_variables(request, settings.debug));
    tries_again = excess && excess->its_bytes < excess->limit && settings.job_limit() > 1;
    if (tries_again)
      return fail("the stages need over {} together, so they run one at a time",
                  format_size(excess->limit));
    Result<Exit> exit;
    if (!excess) {
      complain(fmt::format("plain nvcc -G runs instead, within the memory limit, because {}",
                           split(cause.message, '\n').front()));
      exit = within_memory(settings.debug, excess, [&] { return run_real_compiler(request); });
    }
    if (!excess) return exit;
    complain(memory_advice(*excess, settings.debug));
    return Exit{.status = 1};
  };
  for (;; settings.jobs = 1) {
    NvccTool tool(request, settings, {.is_debug_build = true});
    watch.emplace(settings.debug, complain);
    const Report report = serve(tool, request, settings, cancel_on_signals(), {print, fall_back});
    if (!std::exchange(tries_again, false)) return end_compile(report);
    complain(report.exit.error().message);
  }
}

int show_calls(const CallsCommand& options, const Words& command, const Invocation& invocation) {
  const Settings& settings = invocation.settings;
  const auto show = [&]() -> Result<> {
    const auto place =
        options.place.empty() ? std::nullopt : std::optional(TRY(parse_place(options.place)));
    TRY(check_outputs({options.json_path, options.html_path}, command));
    const Request request = TRY(request_to_nvcc(command, invocation.environment));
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
      return answer ? answer_json(*index, *answer, options.shown)
                    : tree_json(*index, options.shown);
    }));
    return write_output(options.html_path,
                        [&] { return calls_page(*index, answer, options.shown); });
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
