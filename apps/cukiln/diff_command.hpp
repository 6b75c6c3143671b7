// `cukiln diff`, for two profiles or two kernel traces.
#pragma once

#include "report/terminal_summary.hpp"

namespace cukiln {

struct DiffCommand {
  std::string before;
  std::string after;
  std::string limit;  // Such as "10%" or "1.5s".
  std::string json_path;
  SummaryOptions summary;
};

int run_diff(DiffCommand command);

}  // namespace cukiln
