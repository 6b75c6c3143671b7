// Many compiles from a compilation database, ordered so that shared work is done once.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/process.hpp"

namespace cukiln {

struct BatchJob {
  std::string folder;
  std::string file;
  Words command;
  std::size_t entry = 0;  // Its place in the database, from 1.
  bool is_nvcc = false;
  std::string shared_work{};  // Equal for compiles by nvcc with the same flags. "": unknown.
};

// Leaves out entries that compile nothing, such as ninja's phony targets and links.
Result<std::vector<BatchJob>> read_compilation_database(const std::string& path);
std::string compilation_database_text(const std::vector<BatchJob>& jobs);

// Jobs with the same flags and headers come together, so that they share snapshots.
void order_for_reuse(std::vector<BatchJob>& jobs);

// Called for each job that ends, one call at a time.
using JobDone = std::function<void(const BatchJob&, const Finished&)>;

void run_batch(const std::vector<BatchJob>& jobs, unsigned at_once, const Environment& environment,
               const Cancellation& cancellation, const JobDone& done);

// How a job ended, as a line of JSON.
std::string result_line(const BatchJob& job, const Finished& finished);
// The job's entry and its end.
Result<std::pair<std::size_t, Finished>> read_result_line(std::string_view line);

}  // namespace cukiln
