#include "api/batch.hpp"

#include <map>
#include <mutex>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

#include "accelerate/snapshot/source_prefix.hpp"
#include "api/settings.hpp"
#include "formats/shell_words.hpp"
#include "formats/token_range.hpp"
#include "toolchain/nvcc_arguments.hpp"

namespace cukiln {
namespace {

// Measuring calls at first sight starts two more snapshots, which fewer jobs would not repay.
constexpr int fewest_sharing_jobs = 3;

Result<BatchJob> read_job(const nlohmann::json& entry, const std::string& database_folder) {
  const auto text = [&](const char* name) {
    return entry.contains(name) && entry[name].is_string() ? entry[name].get<std::string>() : "";
  };
  if (!entry.is_object()) return fail("it is not an object");
  BatchJob job{text("directory"), text("file"), {}};
  if (!job.folder.starts_with('/')) job.folder = fmt::format("{}/{}", database_folder, job.folder);
  if (entry.contains("arguments") && entry["arguments"].is_array()) {
    for (const auto& word : entry["arguments"]) {
      if (!word.is_string()) return fail(R"(one of its "arguments" is not a string)");
      job.command.push_back(word.get<std::string>());
    }
  } else if (const std::string line(trim(text("command"))); !line.empty()) {
    // The format has no expansion, and CMake leaves code=[a,b] unquoted. Some tools write more.
    const bool starts_with_nvcc = base_name(split(line, ' ').front()) == "nvcc";
    job.command = split_shell_words(line, {}, Patterns::literal)
                      .value_or(Words{"/bin/sh", "-c", starts_with_nvcc ? R"("$0" )" + line : line,
                                      own_program()});
  }
  if (job.command.empty()) return fail(R"(it has neither "arguments" nor "command")");
  if (contains(job.command.front(), "=")) job.command.insert(job.command.begin(), "env");
  if (job.command.size() > 1 &&
      is_one_of(base_name(job.command[0]), {"cukiln", "ccache", "sccache"}) &&
      base_name(job.command[1]) == "nvcc") {
    job.command.erase(job.command.begin());
  }
  job.is_nvcc = base_name(job.command.front()) == "nvcc";
  return job;
}

// The job's headers and flags joined with each `name<arguments>(` in its source, longest first: the
// call with the most template arguments is the likeliest to be the costly one.
Words shared_work_of(const BatchJob& job) {
  const auto arguments = NvccArguments::read({job.command.begin() + 1, job.command.end()}, {});
  const auto source = read_file(job.file.starts_with('/') ? job.file : job.folder + "/" + job.file);
  if (!job.is_nvcc || !source) return {};
  const SourcePrefix prefix = split_source(*source);
  KeyBuilder setting("batch");
  setting.add(prefix.essence);
  for (const NvccOption& option : arguments ? arguments->options() : std::vector<NvccOption>{}) {
    if (!is_one_of(option.name, {"", "output-file", "dependency-output", "dependency-target-name"}))
      setting.add(option.words);
  }
  std::multimap<std::size_t, std::string, std::greater<>> calls;
  const std::vector<Token> tokens = tokenize(prefix.tail);
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const auto end =
        tokens[at].kind == TokenKind::name ? after_angles(tokens, at + 1) : std::nullopt;
    if (end && token_at(tokens, *end) == "(" && !tokens[at].text.ends_with("_cast")) {
      calls.emplace(*end - at, setting.key().hex() + spell(Tokens(tokens).subspan(at, *end - at)));
    }
  }
  Words work;
  for (auto& [size, call] : calls) work.push_back(std::move(call));
  return work;
}

}  // namespace

Result<std::vector<BatchJob>> read_compilation_database(const std::string& path) {
  const std::string text = TRY(read_file(path));
  nlohmann::json database;
  try {
    database = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    return fail("{} is not JSON ({}); give a compile_commands.json", path,
                trim(split(error.what(), ']').back()));
  }
  if (!database.is_array())
    return fail("{} is not a list of compiles; give a compile_commands.json", path);
  std::vector<BatchJob> jobs;
  for (const auto& entry : database) {
    auto job = read_job(entry, folder_of(absolute_path(path)));
    if (!job)
      return fail("entry {} of {} cannot be used: {}", jobs.size() + 1, path, job.error().message);
    jobs.push_back(std::move(*job));
  }
  return jobs;
}

void order_for_reuse(std::vector<BatchJob>& jobs) {
  std::vector<Words> work;
  std::map<std::string, int> users;
  for (const BatchJob& job : jobs) {
    const Words& calls = work.emplace_back(shared_work_of(job));
    if (!calls.empty()) ++users[calls.front()];
  }
  std::vector<BatchJob> first;
  std::vector<BatchJob> later;
  std::set<std::string> seen;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    const bool has_calls = !work[i].empty();
    jobs[i].shares_calls = has_calls && users[work[i].front()] >= fewest_sharing_jobs;
    (has_calls && seen.insert(work[i].front()).second ? first : later)
        .push_back(std::move(jobs[i]));
  }
  jobs = std::move(first);
  std::move(later.begin(), later.end(), std::back_inserter(jobs));
}

void run_batch(const std::vector<BatchJob>& jobs, unsigned at_once, const Environment& environment,
               const Cancellation& cancellation,
               const std::function<void(const BatchJob&, const Finished&)>& done) {
  std::atomic<std::size_t> next = 0;
  std::mutex reporting;
  const auto work = [&] {
    for (std::size_t index = 0; (index = next++) < jobs.size();) {
      const BatchJob& job = jobs[index];
      Command command{job.command, environment, job.folder};
      if (job.is_nvcc) command.arguments.insert(command.arguments.begin(), own_program());
      if (job.shares_calls) command.environment.set(shared_calls_variable, "1");
      command.environment.set("PWD", job.folder);
      auto finished = path_exists(job.folder) ? run_captured(command, cancellation, SIGTERM)
                                              : fail("the folder {} does not exist", job.folder);
      if (cancellation.requested()) return;
      const std::lock_guard lock(reporting);
      done(job, finished ? *finished
                         : Finished{{.status = 127},
                                    {"", fmt::format("cukiln: {}\n", finished.error().message)}});
    }
  };
  std::vector<std::jthread> workers;
  while (workers.size() < std::min<std::size_t>(at_once, jobs.size())) workers.emplace_back(work);
}

}  // namespace cukiln
