// A profile on one screen.
#pragma once

#include "profile/profile.hpp"

namespace cukiln {

struct SummaryOptions {
  std::size_t width = 100;
  std::size_t height = 40;
  std::size_t top = 0;  // Rows in each table. 0: as many as fit.
  bool by_total = false;
  bool full_names = false;
  Words views{};  // None: the usual ones.
};

std::string terminal_summary(const Profile& profile, const SummaryOptions& options);

// To the size of standard output, if that is a terminal.
void fit_to_terminal(SummaryOptions& options);

}  // namespace cukiln
