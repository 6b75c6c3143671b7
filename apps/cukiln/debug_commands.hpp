// `cukiln debug`, `cukiln calls` and `cukiln gdb`
#pragma once

#include "engine/serve.hpp"
#include "report/calls_report.hpp"
#include "startup.hpp"

namespace cukiln {

int build_for_debugging(const Request& request, Settings settings);

struct CallsCommand {
  std::string place;  // FILE:LINE
  std::string json_path;
  std::string html_path;
  bool names_folded = false;
  CallsOptions shown;
};
int show_calls(const CallsCommand& options, const Words& command, const Invocation& invocation);

// `debugger` may be empty.
int start_debugger(const std::string& debugger, const Words& arguments, const Settings& settings);
int print_debugger_script(const Settings& settings);

}  // namespace cukiln
