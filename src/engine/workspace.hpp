#pragma once

#include "engine/findings.hpp"
#include "engine/tool_runner.hpp"
#include "plan/job_slots.hpp"
#include "settings/settings.hpp"

namespace cukiln {

// What a way may use.
struct Means {
  const Settings& settings;
  const Store& store;
  const ResultCache& cache;
  const ToolRunner& tools;
  Findings& findings;
};

// What one compile has while it runs.
class Workspace {
 public:
  // The arguments must outlive it. Compiles with one file of `claims` share the processors.
  static Result<std::unique_ptr<Workspace>> open(const Environment& environment,
                                                 const Settings& settings,
                                                 const Cancellation& cancellation,
                                                 const std::string& claims = "");

  const Settings& settings;
  const Store store;
  const ResultCache cache;
  const Cancellation& interruption;  // The caller's.
  Cancellation cancellation;         // That, or a stage's failure.
  JobSlots slots;
  Findings findings;

  [[nodiscard]] ToolRunner& tools() { return *tools_; }
  [[nodiscard]] Means means() { return {settings, store, cache, *tools_, findings}; }

 private:
  Workspace(const Environment& environment, const Settings& settings, const Cancellation& outer,
            const std::string& claims);

  std::optional<ToolRunner> tools_;
};

}  // namespace cukiln
