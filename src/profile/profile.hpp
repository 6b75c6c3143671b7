// Where a compile's time went: measured live, or read from logs.
#pragma once

#include "base/text.hpp"
#include "timeline/timeline.hpp"

namespace cukiln {

// One run of one tool.
struct StageRun {
  std::string file;
  std::string name;
  std::string target;  // Such as compute_90; empty for the host.
  double start_seconds = 0;
  double wall_seconds = 0;
  std::optional<double> cpu_seconds{};
  std::optional<std::uint64_t> peak_memory{};
  std::string outcome = "passed";  // Or "failed" or "stopped".
};

struct Advice {
  std::string kind;
  std::string text;
  std::optional<double> saving_seconds{};  // An estimate, for plain nvcc.
  std::string file{};                      // The compile that it is about.
};

struct MeasuringCost {
  double cpu_seconds = 0;           // All stages and cukiln's own work.
  double untraced_cpu_seconds = 0;  // The same stages with no tracing.
  bool is_estimate = true;
};

struct Profile {
  std::string title;
  Words formats;  // Of the logs; none for a live profile.
  bool is_live = false;
  int exit_status = 0;
  Nanoseconds began = 0;  // On the monotonic clock, if it is live. Spans count from here.
  double total_seconds = 0;
  std::optional<double> unattributed_seconds;  // Nothing: the log cannot tell.
  std::optional<MeasuringCost> measuring;
  std::vector<StageRun> stages;
  std::vector<Advice> advice;
  Words notes;
  Timeline timeline;

  void note(const std::string& text);
  // Takes in the other's spans and records, `shift` later, but not its totals.
  void include(const Profile& other, Nanoseconds shift);
  // Puts the other after this one, and adds up their totals.
  void append(Profile other);
  // Sets the totals of a live profile, whose spans are complete.
  void close_at(Nanoseconds length);
};

}  // namespace cukiln
