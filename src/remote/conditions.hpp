// Dependencies in a form that holds on another machine: files by content, and paths by their roots.
#pragma once

#include <set>

#include "cache/dependencies.hpp"
#include "remote/carried.hpp"
#include "remote/roots.hpp"
#include "store/store.hpp"

namespace cukiln {

// A stored format, version 1.
struct Condition {
  enum class Kind : std::uint8_t {
    variable = 0,
    program = 1,  // PATH leads from the name `subject` to the path `detail`, or to none.
    library = 2,  // The same for LD_LIBRARY_PATH.
    file = 3,
    folder = 4,
    listing = 5,
    absent = 6,        // `detail` has the names, with slashes between them.
    link = 7,          // `subject` resolves to `detail`, by which a tool has also named it.
    terminal = 8,      // Messages go to a terminal unless `detail` is empty.
    likeness = 9,      // `content` is the digest of which paths gcc takes for one.
    header_name = 10,  // gcc calls the system header `subject` by the path `detail`.
  };

  Kind kind = Kind::file;
  std::string subject{};
  std::string detail{};
  Digest content{};

  static auto fields(auto& self) {
    return std::tie(self.kind, self.subject, self.detail, self.content);
  }
};

struct Machine {
  const Store& store;  // Remembers the digests of large files by their stamps.
  Roots roots;
  Environment environment;  // The user's.
  Environment tool_paths;   // PATH and LD_LIBRARY_PATH as the tools get them.
  bool to_terminal = false;
};

Result<std::vector<Condition>> make_conditions(const Dependencies& dependencies,
                                               const Machine& machine);

// Adds by which paths gcc names the system headers among the conditions' files.
void add_header_names(const std::set<std::string_view>& system_headers, const Roots& roots,
                      std::vector<Condition>& conditions);

// Only those that say where PATH and LD_LIBRARY_PATH lead.
std::vector<Condition> search_conditions(const Dependencies& dependencies, const Machine& machine);

// A file or a variable that spells a root out leads to that very path on any machine. Files with a
// digest in `skipped` are not read.
Result<> pin_spelled_roots(const Dependencies& dependencies, const Machine& machine,
                           const std::vector<Digest>& skipped, Pins& pins);

// This machine's own dependencies, or in words the first condition that does not hold here.
Result<Dependencies> check_conditions(const std::vector<Condition>& conditions,
                                      const Machine& machine);

}  // namespace cukiln
