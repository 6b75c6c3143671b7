// Calls in device code whose form lets them go through a forwarding function with no change of
// meaning. What depends on types is left to the compiler, which checks the generated code.
#pragma once

#include <string>
#include <vector>

#include "accelerate/templates/tail_outline.hpp"

namespace cukiln {

struct CallSite {
  Tokens callee;  // Everything before the parenthesis.
  Tokens call;    // With the arguments.
  // The class in `Class<...>::f(...)`. It is passed as a type, since the file may have named it.
  Tokens scope;
  std::string function;  // Qualified, unless there is a `scope`; without template arguments.
  bool has_angles = false;
  std::vector<Tokens> template_arguments;
  std::vector<Tokens> arguments;
  bool result_is_used = false;
  Words using_directives;

  // Calls with the same family share one verdict on their cost.
  [[nodiscard]] std::string family() const {
    return scope.empty() ? function : "a class's " + function;
  }
  [[nodiscard]] bool passes_a_member() const;
};

// A literal that converts to a null pointer, which a forwarded value does not.
bool is_null_pointer_constant(Tokens argument);

// `tail` is all of the file's code; the sites come in its order.
std::vector<CallSite> find_call_sites(Tokens tail, const TailOutline& outline);

}  // namespace cukiln
