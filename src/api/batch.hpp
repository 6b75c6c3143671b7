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
  bool is_nvcc = false;
  bool shares_calls = false;  // Other jobs make its template calls too.
};

Result<std::vector<BatchJob>> read_compilation_database(const std::string& path);

// Jobs that are the first to make a template call go first, so that the rest find it in the store.
void order_for_reuse(std::vector<BatchJob>& jobs);

// `done` is called for each job that ends, one call at a time.
void run_batch(const std::vector<BatchJob>& jobs, unsigned at_once, const Environment& environment,
               const Cancellation& cancellation,
               const std::function<void(const BatchJob&, const Finished&)>& done);

}  // namespace cukiln
