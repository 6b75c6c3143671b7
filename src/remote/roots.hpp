// The paths that differ from one machine to the next. What is shared names them by number.
#pragma once

#include <map>
#include <optional>

#include "base/text.hpp"

namespace cukiln {

class Roots {
 public:
  Roots() = default;
  explicit Roots(Words paths);
  // Those of the folders that can be roots, without any that lies inside another.
  static Roots outermost(const Words& folders);

  [[nodiscard]] const Words& paths() const { return paths_; }
  // The deepest root that is `path` or lies above it, going by its text alone.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view path) const;
  [[nodiscard]] std::string portable(std::string_view path) const;
  // The inverse.
  [[nodiscard]] std::string local(std::string_view portable) const;
  // For prose: changes each path in it from these roots to their counterparts.
  [[nodiscard]] std::string move_in_text(std::string_view text, const Roots& to) const;

 private:
  Words paths_;
  std::map<std::string, std::size_t, std::less<>> numbers_;
};

// Whether every tool writes this path as it is, with no escapes.
bool is_plain_path(std::string_view path);
// The deepest folder that an absolute path never climbs out of: /a for /a/b/../c.
std::string enclosing_folder(std::string_view path);

// Whether `bytes` hold the folder's path, or one below it.
bool mentions(std::string_view bytes, std::string_view folder);
// The same for source text, in which the middle of another path or of a URL does not count.
bool source_mentions(std::string_view text, std::string_view folder);

}  // namespace cukiln
