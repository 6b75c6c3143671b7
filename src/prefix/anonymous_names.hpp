// nvcc names each anonymous namespace after its file's module id. cukiln can put another id into
// symbols and strings, but not into a constant that the host compiler has computed from that name,
// as libraries do for the ids of types. This says whether there can be one.
#pragma once

#include <tuple>

#include "base/text.hpp"

namespace cukiln {

struct AnonymousNames {
  // Code has a function's full name for something other than a failed assertion's message.
  bool code_reads_names = false;
  // Such a name may have an anonymous namespace in it.
  bool are_in_names = false;
  // What the namespaces declare, as long as that is only aliases and variables.
  Words aliases{};
  Words variables{};

  // Takes preprocessed text or cudafe++'s output, in as many parts as it has been cut into.
  void scan(std::string_view text);
  [[nodiscard]] bool can_reach_a_constant() const { return code_reads_names && are_in_names; }

  static auto fields(auto& self) {
    return std::tie(self.code_reads_names, self.are_in_names, self.aliases, self.variables);
  }
};

}  // namespace cukiln
