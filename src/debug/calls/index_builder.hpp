// Reads calls from the PTX of a debug build, before it is shrunk.
#pragma once

#include <unordered_map>

#include "debug/calls/call_index.hpp"

namespace cukiln {

// From cicc's trace: a template's instances, by the name of the function that first used them (""
// if that is no template) and their own. Both names are unqualified.
using TracedInstances = std::map<std::pair<std::string, std::string>, Words>;

class CallIndexBuilder {
 public:
  Result<> add_module(std::string_view ptx, std::string_view preprocessed, const FileRoles& roles,
                      const TracedInstances& traced);
  Result<CallIndex> finish();

 private:
  class ModuleReader;
  CallText text(std::string_view text);

  CallIndex index_;
  Words symbols_;
  std::unordered_map<std::string, CallText> text_numbers_{{"", 0}};
};

}  // namespace cukiln
