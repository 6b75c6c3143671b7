#include "api/profiled_compile.hpp"

#include <sys/resource.h>

#include <mutex>

#include "api/plan_steps.hpp"
#include "cache/hook_library.hpp"
#include "formats/preprocessed.hpp"
#include "hook/gather/protocol.hpp"
#include "plan/dependency_file.hpp"
#include "profile/nvcc/advice.hpp"
#include "profile/nvcc/compile_record.hpp"
#include "profile/nvcc/own_code.hpp"

namespace cukiln {
namespace {

// Of this process and all that it has waited for.
double cpu_seconds_so_far() {
  double sum = 0;
  for (const int who : {RUSAGE_SELF, RUSAGE_CHILDREN}) {
    rusage usage{};
    getrusage(who, &usage);
    sum += cpu_seconds_of(usage);
  }
  return sum;
}

// The sources, or else the output. Other compilers' options are close enough to nvcc's for this.
std::string subject_of(const CompileRequest& request) {
  Words sources;
  for (const std::string& word : request.arguments) {
    const std::string_view extension =
        std::string_view(word).substr(std::min(word.rfind('.'), word.size()));
    if (!word.starts_with('-') &&
        is_one_of(extension, {".cu", ".cpp", ".cc", ".cxx", ".c", ".ptx"}) &&
        word != word_after(request.arguments, "-o")) {
      sources.push_back(word);
    }
  }
  if (sources.empty()) sources = {word_after(request.arguments, "-o")};
  return sources.front().empty() ? std::string(base_name(request.nvcc)) : join(sources, " ");
}

class Recorder {
 public:
  void add(StageMeasurement one) {
    const std::lock_guard lock(mutex_);
    stages_.insert(
        std::upper_bound(stages_.begin(), stages_.end(), one.start,
                         [](Nanoseconds time, const auto& other) { return time < other.start; }),
        std::move(one));
  }

  [[nodiscard]] const Measurements& stages() const { return stages_; }

  [[nodiscard]] Profile profile(const CompileRequest& request, std::string_view around) const {
    return profile_of_stages(subject_of(request), began_, monotonic_time(), stages_, around);
  }

 private:
  Nanoseconds began_ = monotonic_time();
  std::mutex mutex_;
  Measurements stages_;
};

class PlanRun {
 public:
  PlanRun(const CompileRequest& request, const Settings& settings, const ProfileOptions& options)
      : request_(request), settings_(settings), options_(options) {}

  // An error is cukiln's own trouble, which leaves the job to nvcc.
  Result<ProfiledCompile> run(Cancellation& cancellation) {
    const double cpu_before = cpu_seconds_so_far();
    // The compiles of one build share the processors.
    const std::string parts = request_.environment.get(gather::parts_variable);
    JobSlots slots(request_.environment, parts.empty() ? "" : parts + "/processors",
                   job_limit(request_.environment));
    const NvccArguments arguments =
        TRY(NvccArguments::read(request_.arguments, request_.environment));
    TRY(check_can_be_planned(arguments));
    const auto scratch = TRY(ScratchFolder::create(request_.environment));
    const Descriptor hook_library = TRY(open_hook_library());
    Environment environment = request_.environment;
    environment.set("TMPDIR", scratch->path());
    environment.set(nesting_variable, "1");
    plan_ =
        TRY(ask_for_plan(request_.nvcc, request_.arguments, arguments, [&](const Words& command) {
          return run_captured({command, environment}, cancellation);
        }));
    if (!arguments.keeps_intermediates()) TRY(confine_to(scratch->path(), plan_));
    const ProbeSetting setting{
        plan_,
        tool_environment(request_.environment, plan_, *scratch, hook_library.shared_path(),
                         settings_.acceleration.to_terminal),
        *scratch, cancellation, options_};

    messages_.resize(plan_.stages.size());
    const auto ran =
        run_plan(plan_, slots, cancellation, [&](const Stage& stage, StageControl& control) {
          return run_stage(setting, arguments, stage, control);
        });
    if (!ran && trouble_) return tl::unexpected(*trouble_);
    if (ran) TRY(deliver(TRY(read_deliveries(plan_))));
    if (failure_) messages_.resize(failure_->first + 1);
    ProfiledCompile result{
        recorder_.profile(request_, "nvcc (planning and output)"),
        ran || failure_ ? in_nvcc_order(plan_, messages_, arguments.has("verbose")) : Messages{},
        failure_ ? failure_->second : Exit{}};
    if (ran) advise(setting, result.profile);
    result.profile.measuring = {cpu_seconds_so_far() - cpu_before,
                                untraced_seconds(recorder_.stages()), !options_.stages_only};
    return result;
  }

 private:
  Result<Messages> run_stage(const ProbeSetting& setting, const NvccArguments& arguments,
                             const Stage& stage, StageControl& control) {
    const Nanoseconds start = monotonic_time();
    auto measured = stage.kind == StageKind::dependency_file
                        ? write_dependency_file(arguments, stage).map([&] {
                            return StageMeasurement{stage, start, monotonic_time()};
                          })
                        : measure_stage(setting, stage, control);
    if (!measured) {
      const std::lock_guard lock(mutex_);
      trouble_ = measured.error();
      return tl::unexpected(measured.error());
    }
    const auto index = static_cast<std::size_t>(&stage - plan_.stages.data());
    const Exit exit = measured->exit.value_or(Exit{});
    messages_.at(index) = measured->messages;
    recorder_.add(std::move(*measured));
    TRY(setting.cancellation.check());
    if (exit.succeeded()) return Messages{};
    // nvcc would have stopped at an earlier stage that fails too.
    for (std::size_t earlier = 0; earlier < index; ++earlier) TRY(control.finish_after(earlier));
    if (exit.signal != 0)
      messages_[index].err += fmt::format("cukiln: {} {}\n", stage.name(), exit.describe());
    failure_ = {index, Exit{.status = exit.signal != 0 ? 128 + exit.signal : exit.status}};
    return fail("{} {}", stage.name(), exit.describe());
  }

  void advise(const ProbeSetting& setting, Profile& profile) const {
    const Measurements& stages = recorder_.stages();
    for (std::vector<Advice> some :
         {advise_on_architectures(stages), advise_on_calls(stages),
          options_.stages_only ? std::vector<Advice>{} : advise_on_includes(setting, stages)}) {
      for (Advice& one : some) {
        one.file = subject_of(request_);
        profile.advice.push_back(std::move(one));
      }
    }
  }

  const CompileRequest& request_;
  const Settings& settings_;
  ProfileOptions options_;
  Plan plan_;
  Recorder recorder_;
  std::vector<Messages> messages_;
  std::optional<std::pair<std::size_t, Exit>> failure_;
  std::mutex mutex_;
  std::optional<Error> trouble_;
};

Result<ProfiledCompile> profile_plan(const CompileRequest& request, const Settings& settings,
                                     const ProfileOptions& options, Cancellation& cancellation) {
  std::optional<ProfiledCompile> untraced;
  if (options.calibrate) {
    untraced = TRY(PlanRun(request, settings, {.stages_only = true}).run(cancellation));
    if (cancellation.requested()) return std::move(*untraced);
  }
  ProfiledCompile result = TRY(PlanRun(request, settings, options).run(cancellation));
  if (untraced) {
    result.profile.measuring->untraced_cpu_seconds =
        untraced->profile.measuring->untraced_cpu_seconds;
    result.profile.measuring->is_estimate = false;
  }
  return result;
}

Result<ProfiledCompile> profile_accelerated(CompileRequest request, const Settings& settings,
                                            Cancellation& cancellation) {
  Recorder recorder;
  request.around_stage = [&](const Stage& stage, const std::function<Result<Messages>()>& run) {
    const Nanoseconds start = monotonic_time();
    auto messages = run();
    recorder.add({stage, start, monotonic_time(), {}, !messages});
    return messages;
  };
  const CompileReport report = compile(request, settings, cancellation);
  if (report.outcome == Outcome::passthrough && !cancellation.requested())
    return fail("{}", report.reason);
  ProfiledCompile result{recorder.profile(request, "cukiln (plan and store)"), report.messages, {}};
  const Words reused(report.reused.begin(), report.reused.end());
  result.profile.note(report.outcome == Outcome::hit
                          ? "The result came from the store."
                          : fmt::format("Reused from the store: {}.",
                                        reused.empty() ? "nothing" : join(reused, ", ")));
  return result;
}

}  // namespace

Result<ProfiledCompile> profile_compile(const CompileRequest& request, const Settings& settings,
                                        const ProfileOptions& options, Cancellation& cancellation,
                                        const DirectRun& run_directly) {
  std::string reason;
  if (contains(base_name(request.nvcc), "nvcc") && !request.environment.find(nesting_variable)) {
    auto planned = options.use_store ? profile_accelerated(request, settings, cancellation)
                                     : profile_plan(request, settings, options, cancellation);
    if (planned) return planned;
    reason = planned.error().message;
  }
  Recorder recorder;
  const Nanoseconds start = monotonic_time();
  const Exit exit = TRY(run_directly(request));
  recorder.add(
      {{.kind = StageKind::assemble, .command = {request.nvcc}}, start, monotonic_time(), exit});
  ProfiledCompile result{recorder.profile(request, ""), {}, exit};
  if (!reason.empty()) result.profile.note(fmt::format("nvcc was timed as a whole: {}.", reason));
  return result;
}

}  // namespace cukiln
