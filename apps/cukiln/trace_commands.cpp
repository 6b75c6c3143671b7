#include "trace_commands.hpp"

#include <cukiln/trace/decode.hpp>
#include <cukiln/trace/file.hpp>

#include "base/codec.hpp"
#include "inputs.hpp"
#include "outputs.hpp"
#include "report/answer.hpp"
#include "report/page.hpp"
#include "report/perfetto.hpp"
#include "report/trace_report.hpp"
#include "report/verdict_text.hpp"
#include "terminal.hpp"
#include "trace/binary_code.hpp"
#include "trace/exports.hpp"
#include "trace/summary.hpp"
#include "traced_run.hpp"

namespace cukiln {
namespace {

struct TraceCommand {
  std::string file;
  std::string cubin;
  std::string profile;
  std::string json_path;
  std::string perfetto_path;
  std::string html_path;
  std::string npy_path;
  std::string save_path;
  double scale = 0;
  std::size_t top = 10;
  TracedRun run;

  [[nodiscard]] Words outputs() const {
    return {json_path, perfetto_path, html_path, npy_path, save_path};
  }
};

Result<> show_code(const TraceCommand& command) {
  if (command.cubin.empty())
    return fail("give a trace, as in `cukiln trace kernel.cktrace`, or --cubin");
  if (join(command.outputs(), "") != command.json_path)
    return fail("without a trace, --json is the only output");
  const Json code = TRY(code_in(command.cubin, {}));
  if (command.json_path != "-")
    say(sheet_text(code_sheet(code, Json::array()), command.top).substr(1));
  return write_output(command.json_path, [&] {
    return to_text({{"type", "cukiln-trace-code"}, {"version", 1}, {"code", code}}) + "\n";
  });
}

Result<> show_trace(const TraceCommand& command, const trace::Trace& trace) {
  const Profile profile =
      command.profile.empty() ? Profile() : TRY(read_profile_or_log(command.profile));
  Json summary = summarise_trace(trace);
  if (!command.cubin.empty()) summary["code"] = TRY(code_in(command.cubin, trace.regions));

  Words opening = trace_headline(summary);
  Words closing = warnings(trace);
  std::string report = verdicts_text(summary, command.top);
  for (const Words* lines : {&opening, &closing}) {
    for (const std::string& line : *lines) report += printable(line) + "\n";
  }
  for (const Sheet& sheet : trace_sheets(summary)) report += sheet_text(sheet, command.top);
  write_all(has_word(command.outputs(), "-") ? STDERR_FILENO : STDOUT_FILENO, report, "");

  TRY(write_output(command.json_path, [&] { return to_text(summary) + "\n"; }));
  TRY(write_output(command.npy_path, [&] { return to_npy(trace); }));
  TRY(write_output(command.save_path, [&] { return trace::encode_file(trace); }));
  TRY(write_output(command.perfetto_path, [&] { return to_perfetto(to_timeline(trace)); }));
  return write_output(command.html_path, [&] {
    const Views views(profile);
    if (!command.profile.empty()) {
      const ProfileAnswer answer = answer_of(profile, views);
      opening.push_back("The compile: " + join(answer.opening, " "));
      for (const auto& [saving, share, where, text, code] : answer.fixes)
        closing.push_back(fmt::format("To save {} in {}: {} {}", saving, where, text, code));
      closing.insert(closing.end(), answer.remarks.begin(), answer.remarks.end());
    }
    const KernelContent kernel{trace, summary};
    return to_page({command.file, opening, closing, profile.timeline, views.all(), &kernel});
  });
}

Result<int> trace_or_show(TraceCommand command, const Words& program,
                          const Invocation& invocation) {
  const TracedRun& run = command.run;
  Words outputs = command.outputs();
  outputs.insert(outputs.end(), {run.output, run.launched});
  TRY(check_outputs(outputs, {command.file, command.cubin, command.profile,
                              program.empty() ? "" : program.front()}));
  if (!command.profile.empty() && command.html_path.empty())
    return fail("--profile shares a page, so it needs --html");
  if (program.empty()) {
    if (run.samples_stalls || !run.choices.places.empty() ||
        !(run.output + run.launched + run.choices.kernels).empty())
      return fail("give the program after --, as in: cukiln trace -o gemm.cktrace -- ./gemm");
    TRY(command.file.empty() ? show_code(command)
                             : show_trace(command, TRY(trace_in(TRY(read_saved_file(command.file)),
                                                                command.file, command.scale))));
    return 0;
  }
  if (!command.file.empty() || run.output == "-")
    return fail("name the trace's file with -o, as in: cukiln trace -o gemm.cktrace -- ./gemm");
  const auto [exit, trace] = TRY(run_traced(run, program, invocation));
  command.file = run.output;
  if (trace) TRY(show_trace(command, *trace));
  return exit.shell_status();
}

Result<> print_empty_buffer(const trace::Options& options) try {
  const auto [head, bytes] = trace::empty_buffer(options);
  return write_all(STDOUT_FILENO, Encoder().put(bytes).bytes() + head, "standard output");
} catch (const trace::Error& error) {
  return fail("{}", error.what());
}

}  // namespace

void add_trace_commands(CommandLine& line, const Invocation& invocation) {
  auto& command = line.make<TraceCommand>();
  Subcommand show = line.add("trace", "Trace a program's kernels, or summarise and draw a trace",
                             "trace -o gemm.cktrace --html gemm.html -- ./gemm");
  show.wraps(Wrapping::after_separator);
  show.option("file", command.file,
              "cukiln's trace, or intra-kernel-profiler's JSON; - is standard input");
  TracedRun& run = command.run;
  show.option("-o", run.output, "Run the program after -- with probes, and save its trace here");
  show.option("--kernel", run.choices.kernels, "Trace only these kernels").value_name("REGEX");
  show.option("--at", run.choices.places,
              "Time this function or FILE:LINE, and not loops and waits")
      .one_word_each();
  show.option("--launches", run.choices.launches, "Of each kernel (default: 3)").positive();
  show.option("--skip", run.choices.skip,
              "Launches of each kernel before the first that is traced");
  show.flag("--stalls", run.samples_stalls, "Run it once more, and sample why its warps stall");
  show.option("--launched", run.launched, "Write the kernels that it launches, for CUKILN_KERNELS");
  show.option("--json", command.json_path, "Write the summary as JSON");
  show.option("--trace", command.perfetto_path, "Write a Perfetto trace");
  show.option("--html", command.html_path, "Write a page with a timeline, histograms and tables");
  show.option("--npy", command.npy_path, "Write the spans as a NumPy array");
  show.option("--save", command.save_path, "Write the trace in cukiln's compact format");
  show.option("--cubin", command.cubin,
              "Show each region's machine code from this cubin, program, library or object");
  show.option("--profile", command.profile, "Put this compile profile on the same page");
  show.option("--top", command.top, "Rows in each table (default: 10)").positive();
  show.custom_option(
          "--scale",
          [&](const std::string& text) -> Result<> {
            command.scale = parse_number<double>(text).value_or(0);
            if (command.scale > 0) return {};
            return fail("give a positive number, such as 1e-3 for microseconds");
          },
          "What the JSON's times were multiplied by (default: from its summary file)")
      .value_name("NUMBER");
  show.runs([&] {
    const auto status = trace_or_show(command, line.wrapped(), invocation);
    return status ? *status : refuse(status.error().message);
  });

  auto& options = line.make<trace::Options>();
  Subcommand buffer = line.add(
      "trace-buffer", "Print an empty trace buffer's size, in 8 bytes, and its first bytes",
      "trace-buffer --warps 1056 > head.bin");
  buffer.option("--warps", options.warps, "Of all launches").required();
  buffer.option("--capacity", options.capacity, "Spans for each warp (default: 1024)");
  buffer
      .custom_option(
          "--block",
          [&](const std::string& text) -> Result<> {
            const auto block = parse_number<std::uint64_t>(text);
            if (!block) return fail("give a block's linear index");
            options.blocks.push_back(*block);
            return {};
          },
          "Trace only these blocks")
      .comma_separated()
      .value_name("INDEX");
  buffer.runs([&] { return misuse_status_of(print_empty_buffer(options)); });
}

}  // namespace cukiln
