// `cukiln profile` and `cukiln diff`.
#pragma once

#include "api/compile.hpp"
#include "profile/options.hpp"
#include "report/terminal_summary.hpp"

namespace cukiln {

struct ProfileCommand {
  Words command;  // To run; or else...
  Words logs;     // ...to read.
  std::string json_path;
  std::string trace_path;
  std::string html_path;
  ProfileOptions options;
  SummaryOptions summary;
};

struct DiffCommand {
  std::string before;
  std::string after;
  std::string limit;  // Such as "10%" or "1.5s".
  std::string json_path;
  SummaryOptions summary;
};

// The content of a file that people saved, or of standard input for "-".
Result<std::string> read_saved_file(const std::string& path);
Error in_input(const std::string& path, const Error& error);
Result<Profile> read_profile_or_log(const std::string& path);

int run_profile(ProfileCommand command);
int run_diff(DiffCommand command);

// One compile beneath `cukiln profile`, which leaves its part and otherwise is that compile.
int profile_as_part(CompileRequest request, const Settings& settings);

// `cukiln __gather FOLDER BEGAN ENDED` prints the profile of the parts that Python has recorded.
constexpr const char* gather_command = "__gather";
int print_gathered(const Words& arguments);

}  // namespace cukiln
