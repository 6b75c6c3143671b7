// A host compiler's command line, if it compiles one C++ file with options whose effects are known.
#pragma once

#include <string>

#include "base/result.hpp"
#include "base/text.hpp"

namespace cukiln {

struct GccCompile {
  Words flags;  // All but -c and what follows here.
  std::string source;
  std::string object;
  std::string dependency_flag;  // -MD, -MMD or none.
  std::string dependency_file;
  std::string target{};  // Of the rule: what -MQ names, or else the object.

  // Fails, with the reason, for any other command.
  static Result<GccCompile> read(const Words& arguments);
};

// Also with a target before it or a version after it, as in x86_64-linux-gnu-g++-12.
bool is_cxx_compiler_name(std::string_view name);

// The names after the colon of a rule that gcc wrote, still escaped.
Words read_prerequisites(std::string_view rule);
// As gcc writes it. `prerequisites` are escaped already.
Result<std::string> write_rule(const GccCompile& compile, const Words& prerequisites);

// Whether the command tunes for the processor that it runs on, which no key holds.
bool targets_this_machine(const Words& command);
// gcc then writes the current folder into its output.
bool has_host_debug_flag(const Words& command);

}  // namespace cukiln
