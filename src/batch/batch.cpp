#include "batch/batch.hpp"

#include <map>
#include <mutex>
#include <set>
#include <thread>

#include "base/hash.hpp"
#include "formats/json.hpp"
#include "formats/shell_words.hpp"
#include "prefix/leading_includes.hpp"

namespace cukiln {
namespace {

constexpr int result_line_version = 1;

std::optional<std::string> text_in(const nlohmann::json& entry, const char* name) {
  if (!entry.contains(name) || !entry[name].is_string()) return std::nullopt;
  return entry[name].get<std::string>();
}

Result<BatchJob> read_job(const nlohmann::json& entry, const std::string& database_folder) {
  const auto text = [&](const char* name) { return text_in(entry, name).value_or(""); };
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

// From the database alone, so that every machine finds the same, whatever happens to the sources.
std::string shared_work_of(const BatchJob& job) {
  if (!job.is_nvcc) return "";
  KeyBuilder flags("batch");
  for (std::size_t at = 1; at < job.command.size(); ++at) {
    const std::string& word = job.command[at];
    if (!is_one_of(job.command[at - 1], {"-o", "-MF", "-MT"}) &&
        base_name(word) != base_name(job.file))
      flags.add(word);
  }
  return flags.key().hex();
}

bool compiles_nothing(const nlohmann::json& entry) {
  const std::string file = text_in(entry, "file").value_or("");
  const auto command = text_in(entry, "command");
  return (command && trim(*command).empty() && !entry.contains("arguments")) ||
         (text_in(entry, "output") && (file.ends_with(".o") || file.ends_with(".a")));
}

// CMake's makefiles take an object's headers from a file that its compile writes, but the database
// leaves those flags out. make would take such an object for fresh after any edit of a header.
void add_cmake_dependency_file(BatchJob& job) {
  const std::string object = word_after(job.command, "-o");
  const std::size_t end = object.find(".dir/");
  if (end == std::string::npos || has_word(job.command, "-MF")) return;
  const std::string target =
      (object.starts_with('/') ? "" : job.folder + "/") + object.substr(0, end);
  if (contains(read_file(target + ".dir/DependInfo.cmake").value_or(""),
               object.substr(end) + ".d\""))
    job.command.insert(std::find(job.command.begin(), job.command.end(), "-o"),
                       {"-MD", "-MT", object, "-MF", object + ".d"});
}

}  // namespace

Result<std::vector<BatchJob>> read_compilation_database(const std::string& path) {
  const std::string text = TRY(read_file(path));
  nlohmann::json database;
  try {
    database = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    const std::string_view what = error.what();
    return fail("{} is not JSON ({}); give a compile_commands.json", path,
                printable(trim(what.substr(what.find(']') + 1))));
  }
  if (!database.is_array())
    return fail("{} is not a list of compiles; give a compile_commands.json", path);
  std::vector<BatchJob> jobs;
  for (std::size_t index = 0; index < database.size(); ++index) {
    if (compiles_nothing(database[index])) continue;
    auto job = read_job(database[index], folder_of(absolute_path(path)));
    if (!job)
      return fail("entry {} of {} cannot be used: {}", index + 1, path, job.error().message);
    job->entry = index + 1;
    job->shared_work = shared_work_of(*job);
    add_cmake_dependency_file(*job);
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
  std::map<std::string, std::size_t> first_entries;
  std::map<std::size_t, std::size_t> places;
  for (const BatchJob& job : jobs) {
    const std::string source =
        read_file(job.file.starts_with('/') ? job.file : job.folder + "/" + job.file).value_or("");
    const std::string headers =
        replace_all(LeadingIncludes::read(source).value_or(LeadingIncludes{}).text, "\n", "");
    places[job.entry] =
        job.is_nvcc ? first_entries.emplace(job.shared_work + headers, job.entry).first->second
                    : job.entry;
  }
  std::stable_sort(jobs.begin(), jobs.end(), [&](const BatchJob& left, const BatchJob& right) {
    return places[left.entry] < places[right.entry];
  });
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
