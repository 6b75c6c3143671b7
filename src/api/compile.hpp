// nvcc's job, from the store or by running its plan.
#pragma once

#include <set>
#include <string>

#include "api/settings.hpp"

namespace cukiln {

// Called from several threads.
using StageWrapper =
    std::function<Result<Messages>(const Stage&, const std::function<Result<Messages>()>& run)>;

struct CompileRequest {
  std::string nvcc;  // The real one.
  Words arguments;
  Environment environment;
  StageWrapper around_stage{};
  bool is_debug_build = false;      // See docs/debug-builds.md. The arguments must have -G.
  bool stores_whole_result = true;  // Not for paths that never come again.
};

enum class Outcome : std::uint8_t { hit, compiled, passthrough };

struct CompileReport {
  Outcome outcome = Outcome::passthrough;
  std::string reason{};  // Why it missed, or why it is left to nvcc.
  std::set<std::string> reused{};
  Words notes{};
  Messages messages{};  // For the user, as nvcc would have printed them.
  Dependencies dependencies{};
};

// Counts how deep cukiln is inside itself, as when a script named nvcc calls cukiln.
constexpr const char* nesting_variable = "CUKILN_NESTING";

// Prints nothing. With Outcome::passthrough the job is not done, and the caller must run the real
// nvcc: that is the answer to every failure, so errors and their exit status are always nvcc's own.
CompileReport compile(const CompileRequest& request, const Settings& settings,
                      Cancellation& cancellation);

// Names the request. The result under it holds while its recorded dependencies do.
Digest request_key(const CompileRequest& request, const Settings& settings);

}  // namespace cukiln
