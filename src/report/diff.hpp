// What changed between two profiles.
#pragma once

#include "profile/profile.hpp"
#include "report/terminal_summary.hpp"

namespace cukiln {

struct Change {
  std::string view;
  std::string name;
  SpanKind kind = SpanKind::phase;
  double before = 0;
  double after = 0;
};

struct Difference {
  double before = 0;
  double after = 0;
  std::vector<Change> changes;  // Largest first.
};

// Files and stages compare by total time, and the rest by self time.
Difference compare_profiles(const Profile& before, const Profile& after);

std::string difference_to_text(const Difference& difference, const SummaryOptions& options);
std::string difference_to_json(const Difference& difference);

}  // namespace cukiln
