#include "profile/nvcc/stage_probe.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <thread>

#include "base/hash.hpp"
#include "hook/protocol.hpp"
#include "profile/logs/readers.hpp"
#include "profile/nvcc/origins.hpp"
#include "profile/nvcc/source_clock.hpp"

namespace cukiln {
namespace {

constexpr Nanoseconds millisecond = 1'000'000;
// Full names are nearly all of cicc's trace: hundreds of megabytes. A long one must earn its place.
constexpr Nanoseconds time_per_character = 10'000;
// cicc spells each name out before its span begins, which no span shows. On CuTe kernels that takes
// about this many times as long as writing the trace, which is measured.
constexpr double spelling_per_writing = 2.5;

bool has_diagnostic(const Messages& messages) {
  return contains(messages.err, "): error") || contains(messages.err, ": error:") ||
         contains(messages.err, ": fatal error:");
}

// Cuts gcc's table out of its messages.
std::string take_time_report(std::string& messages) {
  const std::size_t start = messages.find("\nTime variable");
  if (start == std::string::npos) return "";
  const std::size_t end =
      std::min(messages.find('\n', messages.find(" TOTAL ", start)), messages.size() - 1);
  std::string report = messages.substr(start, end + 1 - start);
  messages.erase(start, report.size());
  return report;
}

Digest digest_of_outputs(const Stage& stage) {
  KeyBuilder key("outputs");
  for (const std::string& path : stage.outputs) key.add(read_file(path).value_or(""));
  return key.key();
}

class Probe {
 public:
  Probe(const ProbeSetting& setting, const Stage& stage, StageControl& control)
      : setting_(setting), stage_(stage), control_(control), environment_(setting.environment) {}

  Result<StageMeasurement> measure() {
    TRY(prepare_pace_log());
    const Environment plain = environment_;
    if (setting_.options.stages_only) {
      TRY(run({}));
    } else {
      TRY(run_with_detail());
    }
    // Whatever is not plainly the source's fault may be the probe's.
    if (is_probed_ && result_.exit && !result_.exit->succeeded() &&
        !has_diagnostic(result_.messages) && result_.exit->signal != SIGKILL &&
        result_.exit->signal != SIGINT) {
      environment_ = plain;
      result_ = {stage_};
      TRY(run({}));
      if (succeeded())
        result_.note = stage_.name() + " failed when it was traced, so it has no detail.";
    }
    const std::vector<Nanoseconds> log = read_pace_log();
    if (const Nanoseconds since = log[hook::gate_reached_slot]; since >= result_.start) {
      const Nanoseconds until =
          log[hook::gate_passed_slot] > 0 ? log[hook::gate_passed_slot] : result_.end;
      if (until - since > millisecond)
        add_span("waiting for the module id", SpanKind::wait, since, until);
    }
    return std::move(result_);
  }

 private:
  Result<> run_with_detail() {
    switch (stage_.kind) {
      case StageKind::preprocess:
        return run_preprocessor();
      case StageKind::host_front_end:
        return run_host_front_end();
      case StageKind::device_front_end:
        return run_device_front_end(true);
      case StageKind::assemble:
        return run_assembler();
      case StageKind::host_compile:
        return run_host_compiler();
      default:
        return run({});
    }
  }

  [[nodiscard]] bool succeeded() const { return result_.exit && result_.exit->succeeded(); }

  // Later stages need not wait while the detail is read.
  Result<> run(const Words& more_flags) {
    Words command = command_;
    command.insert(command.begin() + 1, more_flags.begin(), more_flags.end());
    is_probed_ |= !more_flags.empty();
    result_.start = monotonic_time();
    auto finished = run_captured({command, environment_}, setting_.cancellation);
    result_.end = monotonic_time();
    result_.was_stopped = !finished;
    if (!finished && !setting_.cancellation.requested()) return tl::unexpected(finished.error());
    if (!finished) return {};
    if (contains(finished->messages.err, "LD_PRELOAD"))
      return fail("{} cannot load cukiln's library", stage_.name());
    result_.exit = finished->exit;
    result_.messages = std::move(finished->messages);
    if (succeeded() && has_right_module_id()) control_.pass_early();
    return {};
  }

  // cicc can make the module id as cudafe++ does, and need not wait seconds for it. They differ
  // only if the id is random, or if the first definition depends on the target.
  void make_own_module_id(const std::string& folder) {
    if (!stage_.module_id_stage) return;
    own_module_id_ = folder + "/own_id";
    std::replace(command_.begin(), command_.end(), stage_.module_id_file(), own_module_id_);
    command_.insert(command_.begin() + 1, "--gen_module_id_file");
  }

  bool has_right_module_id() {
    return own_module_id_.empty() || (control_.finish_after(*stage_.module_id_stage) &&
                                      read_file(own_module_id_).value_or("") ==
                                          read_file(stage_.module_id_file()).value_or("?"));
  }

  void add_span(std::string_view name, SpanKind kind, Nanoseconds start, Nanoseconds end) {
    result_.spans.push_back(
        {.start = start, .duration = end - start, .name = result_.texts.add(name), .kind = kind});
  }

  // Takes a tool's own report, which has no clock in common with cukiln.
  void add_report(const Profile& report, std::vector<Span>& to) {
    if (report.timeline.tracks.empty()) return;
    std::vector<Span> spans;
    copy_spans(report.timeline.tracks.front().spans, report.timeline.texts, 0, spans,
               result_.texts);
    for (Span& span : spans)
      span.kind = span.kind == SpanKind::compile ? SpanKind::phase : span.kind;
    fit_into(to, spans, result_.start, result_.end - result_.start);
  }

  Result<> prepare_pace_log() {
    if (stage_.kind != StageKind::host_front_end && stage_.kind != StageKind::device_front_end)
      return {};
    if (stage_.module_id_stage) {
      environment_.set(hook::gated_variable, stage_.module_id_file());
      environment_.set(hook::gate_variable, control_.gate_of(*stage_.module_id_stage));
    }
    if (!setting_.options.stages_only && stage_.inputs.size() == 1)
      text_ = TRY(read_file(stage_.inputs.front()));
    const auto slots = hook::first_line_slot + std::count(text_.begin(), text_.end(), '\n') + 2;
    pace_log_ = TRY(make_memory_file(std::string(slots * sizeof(Nanoseconds), '\0')));
    environment_.set(hook::pace_log_variable, pace_log_.shared_path());
    return {};
  }

  [[nodiscard]] std::vector<Nanoseconds> read_pace_log() const {
    const std::string bytes = pace_log_ ? read_whole(pace_log_, "a log").value_or("") : "";
    std::vector<Nanoseconds> log(
        std::max(bytes.size() / sizeof(Nanoseconds), hook::first_line_slot));
    bytes.copy(reinterpret_cast<char*>(log.data()), bytes.size());
    return log;
  }

  Result<SourceClock> run_paced(const Words& more_flags) {
    if (!text_.empty()) environment_.set(hook::paced_variable, stage_.inputs.front());
    is_probed_ = true;
    TRY(run(more_flags));
    const std::vector<Nanoseconds> log = read_pace_log();
    const auto lines = log.begin() + hook::first_line_slot;
    return SourceClock(text_, {lines, std::find(lines, log.end(), 0)});
  }

  // gcc reads a file whole, but writes as it goes.
  Result<> run_preprocessor() {
    std::vector<std::pair<Nanoseconds, std::size_t>> sizes;
    {
      const std::jthread watcher([&](const std::stop_token& stop) {
        for (bool is_last = false; !is_last; usleep(1000)) {
          is_last = stop.stop_requested();
          struct stat status {};
          if (stat(stage_.outputs.front().c_str(), &status) != 0) continue;
          const auto size = static_cast<std::size_t>(status.st_size);
          if (sizes.empty() || size > sizes.back().second)
            sizes.emplace_back(monotonic_time(), sizes.empty() ? 0 : size);
        }
      });
      TRY(run({}));
    }
    for (auto& [time, size] : sizes) time = std::clamp(time, result_.start, result_.end);
    text_ = read_file(stage_.outputs.front()).value_or("");
    SourceClock::from_sizes(text_, sizes)
        .add_header_spans(result_.end, true, result_.texts, result_.spans);
    return {};
  }

  void add_paced_spans(const SourceClock& clock, const char* after_the_text) {
    clock.add_header_spans(result_.end, false, result_.texts, result_.spans);
    if (const auto end = clock.end_of_text())
      add_span(after_the_text, SpanKind::phase, *end, result_.end);
  }

  Result<> run_host_front_end() {
    add_paced_spans(TRY(run_paced({})), "cudafe++: pending instantiations, then output");
    return {};
  }

  // cicc writes its trace after its outputs, for seconds, so the later stages start then. The trace
  // goes through a pipe and is never whole in memory or on disk.
  Result<> run_device_front_end(bool makes_own_id) {
    Pipe pipe = TRY(make_pipe());
    fcntl(pipe.reader.get(), F_SETPIPE_SZ, 1 << 20);
    environment_.set(hook::huge_pages_variable, "1");  // The names take gigabytes.
    environment_.set(hook::flushing_variable, pipe.writer.shared_path());
    Words flags{"--device-time-trace", pipe.writer.shared_path()};
    const std::string folder = TRY(setting_.scratch.make_subfolder());
    const std::string pass_times = folder + "/passes";
    if (makes_own_id) make_own_module_id(folder);
    if (setting_.options.passes)
      flags.insert(flags.end(),
                   {"--Xopt", "--time-passes", "--Xopt", "--info-output-file=" + pass_times});

    Profile trace;
    std::optional<Digest> outputs_passed_on;
    Nanoseconds writing_began = 0;
    std::jthread reader([&] {
      pollfd readable{pipe.reader.get(), POLLIN, 0};
      while (poll(&readable, 1, -1) <= 0) {
      }
      if ((readable.revents & POLLIN) == 0) return;
      writing_began = monotonic_time();
      if (path_exists(word_after(stage_.command, "-o")) && has_right_module_id()) {
        outputs_passed_on = digest_of_outputs(stage_);
        control_.pass_early();
      }
      trace = read_trace_stream(pipe.reader, setting_.options.all_names ? 0 : time_per_character);
    });
    const auto clock = run_paced(flags);
    pipe.writer.close();
    reader.join();
    if (!clock) return tl::unexpected(clock.error());
    const bool has_wrong_id =
        succeeded() && !has_right_module_id() && !setting_.cancellation.requested();
    command_ = stage_.command;
    own_module_id_.clear();
    if (has_wrong_id) {
      const StageMeasurement first = std::exchange(result_, {stage_});
      TRY(prepare_pace_log());
      TRY(run_device_front_end(false));
      add_span("cicc: a first run, with another module id", SpanKind::overhead, first.start,
               first.end);
      result_.start = first.start;
      return {};
    }
    if (outputs_passed_on && result_.exit &&
        (!succeeded() || outputs_passed_on != digest_of_outputs(stage_)))
      return fail("cicc was not done when it began to write its trace");

    if (trace.timeline.tracks.empty()) {
      add_paced_spans(*clock, "cicc: pending instantiations, then code generation");
      return {};
    }
    add_trace(trace, *clock);
    add_span("cicc: writing its trace", SpanKind::overhead, writing_began, result_.end);
    result_.tracing_seconds =
        (1 + spelling_per_writing) * to_seconds(result_.end - writing_began) * result_.cpu_share();
    add_report(read_pass_tables(split(read_file(pass_times).value_or(""), '\n')),
               result_.overlapping);
    return {};
  }

  void add_trace(Profile& trace, const SourceClock& clock) {
    std::vector<Track>& tracks = trace.timeline.tracks;
    result_.texts = std::move(trace.timeline.texts);
    result_.spans = std::move(tracks.front().spans);  // The others are -split-compile's threads.
    // The trace has a clock of its own, but both see the last header end.
    Nanoseconds last_header_end = 0;
    for (const Span& span : result_.spans) {
      if (span.kind == SpanKind::header) last_header_end = std::max(last_header_end, span.end());
    }
    const Nanoseconds shift =
        clock.end_of_last_header().value_or(result_.start + last_header_end) - last_header_end;
    for (Span& span : result_.spans) span.start += shift;
    find_origins(
        read_own_code(text_), [&](Nanoseconds time) { return clock.own_line_at(time); },
        result_.texts, result_.spans);
  }

  // ptxas adds its events to a trace that exists.
  Result<> run_assembler() {
    const std::string path = TRY(setting_.scratch.make_subfolder()) + "/trace.json";
    TRY(write_file(
        path, R"({"traceEvents":[{"dur":0,"name":"LibNVVM","ph":"M","pid":0,"tid":0,"ts":0}]})"));
    TRY(run({"--fdevice-time-trace", path}));
    if (const auto trace = read_file(path).and_then(read_log)) add_report(*trace, result_.spans);
    return {};
  }

  Result<> run_host_compiler() {
    // These record the compiler's flags in its output, or show that the user wants such a report.
    if (std::any_of(stage_.command.begin(), stage_.command.end(), [](const std::string& flag) {
          return starts_with_one_of(flag, {"-g", "--debug", "-frecord", "-flto", "-ftime-", "@"});
        })) {
      result_.note =
          "The host compiler has no detail: with these flags, asking would change its output.";
      return run({});
    }
    const std::string& output = stage_.outputs.front();
    if (!contains(real_path(environment_.find_program(stage_.command.front())), "clang")) {
      environment_.set(hook::cheap_times_variable, "1");
      TRY(run({"-ftime-report"}));
      add_report(read_gcc_report(split(take_time_report(result_.messages.err), '\n')),
                 result_.spans);
      if (succeeded() && contains(read_file(output).value_or(""), "-ftime-report"))
        return fail("the host compiler recorded the flag that times it");
      return {};
    }
    if (!output.starts_with(setting_.scratch.path())) return run({});  // The trace lands beside it.
    TRY(run({"-ftime-trace"}));
    const std::string path =
        output.substr(0, output.rfind(contains(base_name(output), ".") ? '.' : '\0')) + ".json";
    if (const auto trace = read_file(path).and_then(read_log)) add_report(*trace, result_.spans);
    return {};
  }

  const ProbeSetting& setting_;
  const Stage& stage_;
  StageControl& control_;
  Environment environment_;
  Words command_ = stage_.command;
  std::string own_module_id_;  // Its file, if cicc does not wait for cudafe++'s.
  std::string text_;           // The preprocessed source.
  Descriptor pace_log_;
  bool is_probed_ = false;
  StageMeasurement result_{stage_};
};

}  // namespace

Result<StageMeasurement> measure_stage(const ProbeSetting& setting, const Stage& stage,
                                       StageControl& control) {
  return Probe(setting, stage, control).measure();
}

}  // namespace cukiln
