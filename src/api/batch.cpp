#include "api/batch.hpp"

#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "accelerate/snapshot/source_prefix.hpp"
#include "api/settings.hpp"
#include "formats/json.hpp"
#include "formats/shell_words.hpp"
#include "formats/token_range.hpp"
#include "toolchain/nvcc_arguments.hpp"

namespace cukiln {
namespace {

// Measuring calls at first sight starts two more snapshots, which fewer jobs would not repay.
constexpr int fewest_sharing_jobs = 3;
constexpr int result_line_version = 1;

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

// Option files are named from the job's folder, wherever the batch was started.
Words arguments_of(const BatchJob& job) {
  Words words(job.command.begin() + 1, job.command.end());
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::size_t equals = words[at].find('=');
    if (!is_one_of(words[at].substr(0, equals), {"--options-file", "-optf"})) continue;
    const std::size_t start = equals != std::string::npos ? equals + 1 : 0;
    if (start == 0 && ++at == words.size()) break;
    Words paths = split(words[at].substr(start), ',');
    for (std::string& path : paths) path.insert(0, path.starts_with('/') ? "" : job.folder + "/");
    words[at].replace(start, std::string::npos, join(paths, ","));
  }
  return words;
}

// Of each `name<arguments>(` in the source, the one with the most template arguments is the
// likeliest to be the costly one.
void find_shared_work(BatchJob& job) {
  if (!job.is_nvcc) return;
  const auto source = read_file(job.file.starts_with('/') ? job.file : job.folder + "/" + job.file);
  if (!source) return;
  const auto arguments = NvccArguments::read(arguments_of(job), {});
  const SourcePrefix prefix = split_source(*source);
  KeyBuilder setting("batch");
  setting.add(prefix.essence);
  for (const NvccOption& option : arguments ? arguments->options() : std::vector<NvccOption>{}) {
    if (!is_one_of(option.name, {"", "output-file", "dependency-output", "dependency-target-name"}))
      setting.add(option.words);
  }
  const std::vector<Token> tokens = tokenize(prefix.tail);
  Tokens longest;
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    const auto end =
        tokens[at].kind == TokenKind::name ? after_angles(tokens, at + 1) : std::nullopt;
    if (end && *end - at > longest.size() && token_at(tokens, *end) == "(" &&
        !tokens[at].text.ends_with("_cast")) {
      longest = Tokens(tokens).subspan(at, *end - at);
    }
  }
  job.has_call = !longest.empty();
  job.shared_work = setting.key().hex() + spell(longest);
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
    job->entry = jobs.size() + 1;
    find_shared_work(*job);
    jobs.push_back(std::move(*job));
  }
  return jobs;
}

std::string compilation_database_text(const std::vector<BatchJob>& jobs) {
  Json database = Json::array();
  for (const BatchJob& job : jobs)
    database.push_back({{"directory", job.folder}, {"file", job.file}, {"arguments", job.command}});
  return to_text(database) + "\n";
}

void order_for_reuse(std::vector<BatchJob>& jobs) {
  std::map<std::string, int> users;
  for (const BatchJob& job : jobs) ++users[job.shared_work];
  std::vector<BatchJob> first;
  std::vector<BatchJob> later;
  std::set<std::string> seen;
  for (BatchJob& job : jobs) {
    job.shares_calls = job.has_call && users[job.shared_work] >= fewest_sharing_jobs;
    (job.has_call && seen.insert(job.shared_work).second ? first : later).push_back(std::move(job));
  }
  jobs = std::move(first);
  std::move(later.begin(), later.end(), std::back_inserter(jobs));
}

void run_batch(const std::vector<BatchJob>& jobs, unsigned at_once, const Environment& environment,
               const Cancellation& cancellation, const JobDone& done) {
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

std::string result_line(const BatchJob& job, const Finished& finished) {
  return to_text({{"version", result_line_version},
                  {"entry", job.entry},
                  {"file", job.file},
                  {"status", finished.exit.status},
                  {"signal", finished.exit.signal},
                  {"out", finished.messages.out},
                  {"err", finished.messages.err}}) +
         "\n";
}

Result<std::pair<std::size_t, Finished>> read_result_line(std::string_view line) {
  const Json result = TRY(parse_json(line));
  try {
    if (result.at("version") != result_line_version) return fail("a result has another version");
    return std::pair(
        result.at("entry").get<std::size_t>(),
        Finished{
            {.status = result.at("status").get<int>(), .signal = result.at("signal").get<int>()},
            {result.at("out").get<std::string>(), result.at("err").get<std::string>()}});
  } catch (const Json::exception& error) {
    return fail("a result cannot be read: {}", error.what());
  }
}

}  // namespace cukiln
