// Chrome trace events, as nvcc, cicc, ptxas and clang write them, made into tracks.
#pragma once

#include <map>

#include "profile/profile.hpp"

namespace cukiln {

struct TraceEvent {
  std::string name;
  std::string detail;
  char type = 0;
  double process = 0;
  double thread = 0;
  std::optional<double> start;  // In microseconds.
  std::optional<double> duration;
  bool is_sum = false;  // clang's "Total ..." events, which have a count.
};

class TraceBuilder {
 public:
  // Instantiations and functions that are shorter keep only their family's name, if theirs is long.
  explicit TraceBuilder(Nanoseconds shortest_named) : shortest_named_(shortest_named) {}

  void add(const TraceEvent& event);
  // The first span starts at 0. Profile::began says where that was on the trace's own clock.
  Profile finish();

 private:
  struct Thread {
    std::string name;
    std::vector<Span> spans;
    std::vector<Span> begun;
  };

  Span span_of(const TraceEvent& event);

  Nanoseconds shortest_named_;
  Profile profile_;
  std::map<std::pair<double, double>, Thread> threads_;
  std::map<double, std::string> process_names_;
  std::string_view format_ = "chrome-trace";
};

}  // namespace cukiln
