#include "base/stopwatch.hpp"
#include "batch/shards.hpp"
#include "batch/slurm.hpp"
#include "commands.hpp"
#include "outputs.hpp"
#include "remote/client.hpp"
#include "signals.hpp"
#include "startup.hpp"
#include "terminal.hpp"

namespace cukiln {
namespace {

// One line that is redrawn on a terminal, and a line for each job elsewhere.
class ProgressBar {
 public:
  explicit ProgressBar(std::size_t total) : total_(total) {
    if (on_terminal_) draw("");
  }

  void advance(const std::string& file, const Messages& messages) {
    ++done_;
    erase();
    print(messages);
    draw(file);
  }

  void tell(std::string_view text) const {
    erase();
    complain(text);
    if (on_terminal_) draw("");
  }

  void erase() const {
    if (on_terminal_) print({"", "\r\033[K"});
  }

 private:
  void draw(const std::string& file) const {
    constexpr std::size_t width = 24;
    constexpr std::size_t longest_name = 36;
    std::string name(base_name(file).substr(0, on_terminal_ ? longest_name : std::string::npos));
    std::replace_if(
        name.begin(), name.end(), [](unsigned char c) { return c < ' '; }, '?');
    print({"", fmt::format("[{:{}}] {}/{} {}{}",
                           std::string(width * done_ / std::max<std::size_t>(total_, 1), '#'),
                           width, done_, total_, name, on_terminal_ ? "" : "\n")});
  }

  std::size_t total_;
  std::size_t done_ = 0;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

struct BatchCommand {
  std::string database;
  unsigned at_once = 0;
  ShardChoice shard;
  std::string results_path;
  bool uses_slurm = false;
  unsigned tasks = 0;
  Words sbatch_options;
};

Result<int> compile_batch(const BatchCommand& command, const Invocation& invocation) {
  const std::string in_folder = command.database + "/compile_commands.json";
  const std::string database = path_exists(in_folder) ? in_folder : command.database;
  auto shards = split_into_shards(TRY(read_compilation_database(database)), command.shard.count);
  std::vector<BatchJob>& batch = shards[command.shard.index];
  TRY(check_outputs({command.results_path}, {database}));
  const Descriptor results =
      command.results_path.empty()
          ? Descriptor()
          : TRY(open_file(command.results_path, O_WRONLY | O_CREAT | O_TRUNC));

  const Stopwatch stopwatch;
  ProgressBar progress(batch.size());
  Words failures;
  Result<> written;
  const auto done = [&](const BatchJob& job, const Finished& finished) {
    if (finished.exit.status == lost_status) {
      failures.push_back(job.file + " was lost with its Slurm task");
    } else if (!finished.exit.succeeded()) {
      failures.push_back(fmt::format("{} {}", job.file, finished.exit.describe()));
    }
    progress.advance(job.file, finished.messages);
    if (results && written)
      written = write_all(results.get(), result_line(job, finished), command.results_path);
  };
  Result<> ran;
  if (command.uses_slurm) {
    ran = run_on_slurm(batch,
                       {folder_of(database), command.tasks, command.at_once, command.sbatch_options,
                        without_file_settings(invocation)},
                       cancel_on_signals(), done,
                       [&](std::string_view text) { progress.tell(text); });
  } else {
    order_for_reuse(batch);
    run_batch(batch, command.at_once > 0 ? command.at_once : invocation.settings.job_limit(),
              invocation.environment, cancel_on_signals(), done);
  }
  progress.erase();
  if (received_signal() != 0) return end_by_signal(received_signal());
  // The end of a job kills whatever it leaves running.
  if (const unsigned left = wait_for_uploads(invocation.settings.store()); left > 0)
    complain(fmt::format("{} uploads are still under way", left));
  for (const std::string& failure : failures) complain("the compile of " + failure);
  TRY(ran);
  say(fmt::format("{} compiled and {} failed in {:.1f} s.\n", batch.size() - failures.size(),
                  failures.size(), stopwatch.seconds()));
  TRY(written);
  return failures.empty() ? 0 : 1;
}

}  // namespace

void add_batch_command(CommandLine& line, Invocation& invocation) {
  auto& command = line.make<BatchCommand>();
  Subcommand batch = line.add("batch", "Compile a compile_commands.json, ordered for reuse",
                              "batch build/compile_commands.json -j 8\n"
                              "  cukiln batch build --shard 2/4\n"
                              "  cukiln batch build --slurm -j 8 -- --partition=cpu --mem=16G");
  batch.option("database", command.database, "The compile_commands.json, or its folder").required();
  batch.option("-j,--jobs", command.at_once, "Compiles at once (default: one for each processor)")
      .between(1, 4096);
  const auto take_shard = [&](const std::string& text) {
    return parse_shard(text).map([&](const ShardChoice& shard) { command.shard = shard; });
  };
  batch.custom_option("--shard", take_shard, "Only the Ith of N parts, counted from 1")
      .exactly_one()
      .value_name("I/N");
  batch.option("--results", command.results_path, "Write a line of JSON for each compile");
  const Option slurm =
      batch.flag("--slurm", command.uses_slurm,
                 "Run as a Slurm job array, and wait; words after -- go to sbatch");
  batch.option("--tasks", command.tasks, "The array's size, at most (default: 1 for 8 compiles)")
      .between(1, most_shards)
      .needs(slurm);
  batch.wraps_with(slurm);
  batch.runs([&]() -> Result<int> {
    command.sbatch_options = line.wrapped();
    TRY(check_sbatch_options(command.sbatch_options));
    const auto status = compile_batch(command, invocation);
    return status ? *status : exit_status_of(tl::unexpected(status.error()));
  });
}

}  // namespace cukiln
