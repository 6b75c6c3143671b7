// One method for one kind of stage. A stage has an ordered list of them, in src/ways/ways.cpp.
#pragma once

#include <span>

#include "engine/workspace.hpp"
#include "plan/runner.hpp"

namespace cukiln {

struct StageKeys {
  Digest exact;
  Digest if_silent;  // A run with no messages may not depend on where its code stands.
};

struct StageJob : Means {
  const Plan& plan;
  const Stage& stage;
  StageControl& control;
  mutable std::optional<StageKeys> keys{};  // Once a way has needed them.
};

struct Way {
  std::string_view name;  // As in "no snapshot: …".
  // Writes the stage's outputs. Any error but a rejection leads to the next way.
  Result<Products> (*try_run)(const StageJob& job);
  // Carries out an order from order_idle_work.
  Result<> (*work_when_idle)(const Means& means, std::string_view order) = nullptr;
};

// Takes the first of them that does not decline, and records what its result depends on.
Result<Messages> run_by_first_way(const StageJob& job, std::span<const Way* const> ways);

// `cukiln --idle`, which calls do_idle_work.
constexpr const char* idle_command = "--idle";

// For work that only later compiles gain from. Another process does it, on processors that nothing
// else wants. It does nothing if `key` is being worked on, or enough else is.
void order_idle_work(const Means& means, const Way& way, const Digest& key, std::string order);
Result<> do_idle_work(std::span<const Way* const> ways);

}  // namespace cukiln
