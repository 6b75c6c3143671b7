// Why a compile took a slower way. The store counts each by its name.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace cukiln {

struct Reason {
  std::string_view name;
  std::string_view meaning;
  bool operator==(const Reason& other) const { return name == other.name; }
};

namespace because {

// A way that is not for this stage, or a lookup with nothing to look at. It is never shown.
constexpr Reason not_applicable{"", ""};
constexpr Reason new_command{"new_command", "the command was new"};
constexpr Reason changed_input{"changed_input", "a source, header, tool or variable had changed"};
constexpr Reason evicted{"evicted", "the result was evicted or damaged"};
constexpr Reason new_headers{"new_headers", "the headers were not yet in a snapshot"};
constexpr Reason unrepeatable{"unrepeatable", "the result could not be stored"};
constexpr Reason setting{"setting", "a setting turned a faster way off"};
constexpr Reason command{"command", "the command is one that is left to the compiler"};
constexpr Reason wrapper{"wrapper", "nvcc was a script, which ran as it is"};
constexpr Reason side_file{"side_file", "a tool wrote a file that is not in the plan"};
constexpr Reason flags{"flags", "a flag ruled a faster way out"};
constexpr Reason source{"source", "the source's form ruled a faster way out"};
constexpr Reason messages{"messages", "a stage ran in full to give its messages"};
constexpr Reason memory{"memory", "a snapshot did not fit in its memory limit"};
constexpr Reason toolkit{"toolkit", "a faster way does not work with this compiler"};
constexpr Reason shared_store{"shared_store", "the shared store was of no use"};
constexpr Reason trouble{"trouble", "cukiln met trouble, such as a full disk"};

inline constexpr std::array all{
    new_command, changed_input, evicted, new_headers, unrepeatable, setting, command,      wrapper,
    side_file,   flags,         source,  messages,    memory,       toolkit, shared_store, trouble};

constexpr Reason named(std::string_view name) {
  const auto* found = std::find(all.begin(), all.end(), Reason{name, ""});
  return found == all.end() ? trouble : *found;
}

}  // namespace because
}  // namespace cukiln
