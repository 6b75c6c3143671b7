#include "batch/slurm.hpp"

#include <set>

#include "base/stopwatch.hpp"
#include "batch/shards.hpp"
#include "formats/shell_words.hpp"

namespace cukiln {
namespace {

constexpr std::size_t usual_jobs_in_a_task = 8;
constexpr std::size_t most_tasks_unasked = 100;
// The controller is shared by the whole cluster, so it is asked less often as the wait grows.
constexpr double longest_pause_seconds = 30;
constexpr double longest_silence_seconds = 600;
constexpr std::size_t shown_log_bytes = 2000;

struct TaskState {
  std::string name;
  std::string reason;

  [[nodiscard]] bool is_final() const {
    return is_one_of(name, {"BOOT_FAIL", "CANCELLED", "COMPLETED", "DEADLINE", "FAILED",
                            "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED", "TIMEOUT"});
  }
};
using TaskStates = std::map<std::string, TaskState>;  // By task number.

// Slurm's commands, for one array.
class JobArray {
 public:
  explicit JobArray(const Environment& environment) : environment_(environment) {
    // A user's filters would hide the array from squeue and scancel.
    for (const auto& [name, value] : environment.variables()) {
      if (starts_with_one_of(name, {"SQUEUE_", "SCANCEL_"}) ||
          is_one_of(name, {"SBATCH_WAIT", "SBATCH_ERROR", "MAKEFLAGS"})) {
        environment_.unset(name);
      }
    }
  }

  [[nodiscard]] const std::string& id() const { return id_; }

  Result<> submit(const Words& options) {
    // Not cancelled: once the controller has the array, its id is needed to end it.
    const std::string answer = TRY(call("sbatch", options, Cancellation()));
    // A site's wrapper may print lines of its own first.
    const Words fields = split(split(trim(answer), '\n').back(), ';');
    if (!parse_number<std::uint64_t>(fields.front()))
      return fail("sbatch gave no job id, so nothing is known to be submitted");
    id_ = fields.front();
    if (fields.size() > 1) cluster_ = fields[1];
    return {};
  }

  // None, once Slurm has forgotten the array.
  [[nodiscard]] Result<TaskStates> states(const Cancellation& cancellation) const {
    const auto answer = call(
        "squeue", {"--noheader", "--array", "--states=all", "--format=%K|%T|%r", "--jobs=" + id_},
        cancellation);
    if (!answer && !contains(answer.error().message, "Invalid job id"))
      return tl::unexpected(answer.error());
    TaskStates states;
    for (const std::string& line : split(answer.value_or(""), '\n')) {
      if (const Words fields = split(line, '|'); fields.size() >= 3)
        states[fields[0]] = {fields[1], fields[2]};
    }
    return states;
  }

  [[nodiscard]] Result<std::string> cancel() const {
    return call("scancel", {id_}, Cancellation());
  }

 private:
  [[nodiscard]] Result<std::string> call(const std::string& program, Words words,
                                         const Cancellation& cancellation) const {
    if (!cluster_.empty()) words.insert(words.begin(), "--clusters=" + cluster_);
    words.insert(words.begin(), program);
    const Finished finished = TRY(run_captured({words, environment_}, cancellation));
    if (!finished.exit.succeeded())
      return fail("{} {}: {}", program, finished.exit.describe(), trim(finished.messages.err));
    return finished.messages.out;
  }

  Environment environment_;
  std::string id_;
  std::string cluster_;
};

// Task N reads N.json, and writes N.results and N.log.
class TaskFiles {
 public:
  TaskFiles(const std::string& folder, std::size_t number, std::vector<BatchJob> jobs)
      : number_(std::to_string(number)),
        stem_(folder + "/" + number_),
        jobs_(std::move(jobs)),
        is_reported_(jobs_.size()) {}

  // The empty files are there first because NFS remembers for a while that a name was absent.
  [[nodiscard]] Result<> create() const {
    TRY(write_file(stem_ + ".json", compilation_database_text(jobs_)));
    TRY(write_file(stem_ + ".log", ""));
    return write_file(stem_ + ".results", "");
  }

  [[nodiscard]] bool is_complete() const {
    return std::find(is_reported_.begin(), is_reported_.end(), false) == is_reported_.end();
  }

  // From the start each time, since a task that is requeued writes its results anew.
  void gather(const JobDone& done) {
    if (is_complete()) return;
    const std::string text = read_file(stem_ + ".results").value_or("");
    if (std::exchange(last_text_, text) == text) return;
    for (std::string_view rest = text; !rest.empty();) {
      const auto result = read_result_line(take_line(rest));
      if (result && result->first - 1 < jobs_.size())
        report(result->first - 1, result->second, done);
    }
  }

  // Fails the jobs that have no result, and says why.
  std::string give_up(const TaskStates& states, const JobDone& done) {
    const auto missing = std::count(is_reported_.begin(), is_reported_.end(), false);
    for (std::size_t job = 0; job < jobs_.size(); ++job)
      report(job, {{.status = lost_status}, {}}, done);
    const auto state = states.find(number_);
    const std::string log(trim(read_file(stem_ + ".log").value_or("")));
    const std::string ending = state != states.end() ? state->second.name : "unknown";
    return fmt::format(
        "task {} ended ({}) with {} of its {} compiles not done. {}", number_, ending, missing,
        jobs_.size(),
        !log.empty()
            ? "Its log ends:\n" + log.substr(log.size() - std::min(log.size(), shown_log_bytes))
        : ending == "CANCELLED"
            ? "It never started."
            : fmt::format("It wrote no log: do the nodes share {}?", folder_of(stem_)));
  }

 private:
  void report(std::size_t job, const Finished& finished, const JobDone& done) {
    if (!is_reported_[job]) done(jobs_[job], finished);
    is_reported_[job] = true;
  }

  std::string number_;
  std::string stem_;
  std::vector<BatchJob> jobs_;
  std::vector<bool> is_reported_;
  std::string last_text_;
};

Words sbatch_arguments(const SlurmRequest& request, const std::string& folder, std::size_t tasks) {
  const std::string stem = join_shell_words({folder}) + R"(/"$SLURM_ARRAY_TASK_ID")";
  // A cluster need not bind a task to its processors, and cukiln would then count them all.
  const std::string script = fmt::format(
      R"(exec >>{2}.log 2>&1; export CUKILN_JOBS={0}; exec {1} batch {2}.json --results {2}.results)",
      request.at_once > 0 ? std::to_string(request.at_once) : R"("$SLURM_CPUS_ON_NODE")",
      join_shell_words({own_program()}), stem);
  // For Slurm's own messages. It expands each % in the whole path, and none if there is a
  // backslash.
  const std::string log =
      contains(folder, "\\") ? "/dev/null" : replace_all(folder, "%", "%%") + "/%a.log";
  Words words{"--parsable",
              "--job-name=cukiln",
              "--export=ALL",
              "--nodes=1",
              fmt::format("--array=1-{}", tasks),
              "--chdir=" + folder,
              "--output=" + log,
              "--open-mode=append",
              "--wrap=" + script};
  if (request.at_once > 0) words.push_back(fmt::format("--cpus-per-task={}", request.at_once));
  words.insert(words.end(), request.sbatch_options.begin(), request.sbatch_options.end());
  return words;
}

// Ends when `gather` says that every result is in, or else with the tasks' last states.
Result<TaskStates> wait_for_array(const JobArray& array, const Cancellation& cancellation,
                                  const std::function<bool()>& gather,
                                  const std::function<void(std::string_view)>& tell) {
  const Stopwatch waited;
  Stopwatch since_question;
  Stopwatch since_answer;
  std::set<std::string> told;
  for (;;) {
    TRY(cancellation.sleep(std::chrono::seconds(1)));
    if (gather()) return TaskStates{};
    if (since_question.seconds() < std::min(waited.seconds() / 10, longest_pause_seconds)) continue;
    since_question = {};
    auto states = array.states(cancellation);
    TRY(cancellation.check());
    if (!states) {
      if (since_answer.seconds() > longest_silence_seconds) return states;
      if (told.insert("silence").second) tell(states.error().message + "; trying again");
      continue;
    }
    since_answer = {};
    if (std::all_of(states->begin(), states->end(),
                    [](const auto& task) { return task.second.is_final(); })) {
      return states;
    }
    for (const auto& [number, state] : *states) {
      if (state.name == "PENDING" && state.reason != "None" && told.insert(state.reason).second)
        tell(fmt::format("task {} waits in the queue: {}", number, state.reason));
    }
  }
}

}  // namespace

Result<> check_sbatch_options(const Words& options) {
  for (const std::string& word : options) {
    if (is_one_of(word.substr(0, word.find('=')),
                  {"--array", "--chdir", "--error", "--output", "--wait", "--wrap"}) ||
        starts_with_one_of(word, {"-a", "-D", "-e", "-o", "-W"})) {
      return fail(
          "{} cannot be passed to sbatch: cukiln makes the array, of --tasks tasks, and waits for "
          "its output",
          word);
    }
  }
  return {};
}

Result<> run_on_slurm(std::vector<BatchJob> jobs, const SlurmRequest& request,
                      const Cancellation& cancellation, const JobDone& done,
                      const std::function<void(std::string_view)>& tell) {
  for (const char* program : {"sbatch", "squeue", "scancel"}) {
    if (request.environment.find_program(program).empty())
      return fail("--slurm needs Slurm's {}, which is not on PATH", program);
  }
  if (jobs.empty()) return {};
  const std::size_t most_tasks =
      request.tasks > 0
          ? request.tasks
          : std::min((jobs.size() - 1) / usual_jobs_in_a_task + 1, most_tasks_unasked);
  const std::string folder = normal_path(request.shared_folder + "/cukiln-slurm-" + random_name());
  std::vector<TaskFiles> tasks;
  for (std::vector<BatchJob>& shard : split_into_shards(std::move(jobs), most_tasks)) {
    if (!shard.empty()) tasks.emplace_back(folder, tasks.size() + 1, std::move(shard));
  }

  JobArray array(request.environment);
  auto submitted = [&]() -> Result<> {
    TRY(make_folders(folder, 0700));
    for (const TaskFiles& task : tasks) TRY(task.create());
    return array.submit(sbatch_arguments(request, folder, tasks.size()));
  }();
  if (!submitted) {
    remove_tree(folder);
    return submitted;
  }
  tell(fmt::format("submitted Slurm job {}, an array of {}", array.id(), tasks.size()));

  const auto gather = [&] {
    for (TaskFiles& task : tasks) task.gather(done);
    return std::all_of(tasks.begin(), tasks.end(), std::mem_fn(&TaskFiles::is_complete));
  };
  const auto states = wait_for_array(array, cancellation, gather, tell);
  if (cancellation.requested()) {
    const auto cancelled = array.cancel();
    if (cancelled) remove_tree(folder);
    tell(cancelled
             ? fmt::format("cancelled Slurm job {}", array.id())
             : fmt::format("Slurm job {} goes on: {}", array.id(), cancelled.error().message));
    return cancellation.check();
  }
  if (!states) {
    return fail("{}. Slurm job {} may still be running, and writes its results in {}",
                states.error().message, array.id(), folder);
  }
  if (gather()) {
    remove_tree(folder);
    return {};
  }
  for (TaskFiles& task : tasks) {
    if (!task.is_complete()) tell(task.give_up(*states, done));
  }
  tell(fmt::format("the tasks' logs are kept in {}", folder));
  return {};
}

}  // namespace cukiln
