#include "api/batch.hpp"
#include "base/stopwatch.hpp"
#include "commands.hpp"
#include "signals.hpp"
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

}  // namespace

int compile_batch(const Environment& environment, const std::string& database, unsigned jobs) {
  const std::string in_folder = database + "/compile_commands.json";
  auto batch = read_compilation_database(path_exists(in_folder) ? in_folder : database);
  if (!batch) return exit_status_of(tl::unexpected(batch.error()));
  order_for_reuse(*batch);

  const Stopwatch stopwatch;
  ProgressBar progress(batch->size());
  Words failures;
  run_batch(*batch, jobs, environment, cancel_on_signals(),
            [&](const BatchJob& job, const Finished& finished) {
              if (!finished.exit.succeeded())
                failures.push_back(fmt::format("{} {}", job.file, finished.exit.describe()));
              progress.advance(job.file, finished.messages);
            });
  progress.erase();
  if (received_signal() != 0) return end_by_signal(received_signal());
  for (const std::string& failure : failures) complain("the compile of " + failure);
  say(fmt::format("{} compiled and {} failed in {:.1f} s.\n", batch->size() - failures.size(),
                  failures.size(), stopwatch.seconds()));
  return failures.empty() ? 0 : 1;
}

}  // namespace cukiln
