// Runs a batch as a Slurm job array, with one shard in each task.
#pragma once

#include "batch/batch.hpp"

namespace cukiln {

// The status of a job whose task ended without its result. No process can exit with it.
constexpr int lost_status = -1;

struct SlurmRequest {
  std::string shared_folder;  // One that the nodes see too.
  unsigned tasks = 0;         // The most. 0: by the number of jobs.
  unsigned at_once = 0;       // In each task. 0: the processors that Slurm gives it.
  Words sbatch_options;
  Environment environment;
};

// Fails for an option that would change what the array is, or where its output goes.
Result<> check_sbatch_options(const Words& options);

// Waits for the array. `done` is called once for each job, as a failure if its task was lost, and
// `tell` with what the user should know meanwhile. A cancellation cancels the array.
Result<> run_on_slurm(std::vector<BatchJob> jobs, const SlurmRequest& request,
                      const Cancellation& cancellation, const JobDone& done,
                      const std::function<void(std::string_view)>& tell);

}  // namespace cukiln
