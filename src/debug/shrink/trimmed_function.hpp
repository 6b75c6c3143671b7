// The text of a plumbing function, with only the statements that it needs.
#pragma once

#include "debug/shrink/survey.hpp"

namespace cukiln {

// Gives the name by which to call a function.
using Renaming = std::function<std::string_view(std::string_view)>;

// The labels by which DWARF knows where a function starts and ends.
inline bool is_function_label(std::string_view label) {
  return starts_with_one_of(label, {"$L__func_begin", "$L__func_end"});
}

// With its name, its linkage and its line information.
std::string write_trimmed(const PtxFunction& function, const SurveyedFunction& surveyed,
                          const Renaming& rename);

// Stands where a nameless function's name goes. PTX has no such character.
constexpr std::string_view nameless_mark = "\x01";

struct NamelessFunction {
  std::string head;
  std::string body;
  std::string likeness;  // Equal for bodies that do the same.
};

// Without any of those.
NamelessFunction write_nameless(const PtxFunction& function, const SurveyedFunction& surveyed,
                                const Renaming& rename);

}  // namespace cukiln
