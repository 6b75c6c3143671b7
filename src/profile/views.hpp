// A profile's spans as ranked tables. Names point into the profile.
#pragma once

#include "profile/profile.hpp"

namespace cukiln {

struct Row {
  std::string_view name;
  SpanKind kind = SpanKind::phase;
  Nanoseconds self = 0;
  Nanoseconds total = 0;  // What lies inside another span of the same row counts once.
  std::size_t count = 0;
  std::string_view detail{};
  std::string_view origin{};  // Of its first span.
  bool sampled = false;
};

struct View {
  std::string key;  // As in the JSON and --view.
  std::string title;
  std::vector<Row> rows;  // Largest self time first.
};

const Words& view_keys();

// The first `count` by self time and the first `count` by total time, in the view's order.
std::vector<Row> leading_rows(const View& view, std::size_t count);

// cicc prints an instantiation as "family [instance]". Anything else stays as it is.
std::string_view instance_name(std::string_view detail);
std::string family_name(std::string_view detail);

// In a live profile, one for each subject. In an imported one, each span under its printed name.
std::vector<Row> rows_of(const Profile& profile);

class Views {
 public:
  explicit Views(const Timeline& timeline);
  [[nodiscard]] const std::vector<View>& all() const { return views_; }
  [[nodiscard]] const View& operator[](std::string_view key) const;

 private:
  TextTable families_;
  std::vector<View> views_;
};

// The chain of compiles or jobs that ends last, or of stages if there is only one compile. Each
// link is the one that ended last before the next began: a dependency, or the holder of its slot.
struct PathStep {
  std::string_view name;
  Nanoseconds start = 0;
  Nanoseconds duration = 0;
};
std::vector<PathStep> critical_path(const Profile& profile);

// The row's name in at most `width` characters.
std::string readable_name(std::string_view name, SpanKind kind, std::size_t width);

}  // namespace cukiln
