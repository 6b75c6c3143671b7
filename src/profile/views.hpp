// A profile's spans as ranked tables. Names point into the profile.
#pragma once

#include "profile/kernel_costs.hpp"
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
  std::string_view label{};  // To show in the place of its name.
};

struct View {
  std::string key;  // As in the JSON and --view.
  std::string title;
  std::vector<Row> rows;  // Largest self time first.
  Nanoseconds whole = 0;  // What a row's share is of.
};

const Words& view_keys();

void sort_by_self_time(std::vector<Row>& rows);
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
  // With what the profile knows of the source and the launcher.
  explicit Views(const Profile& profile);
  [[nodiscard]] const std::vector<View>& all() const { return views_; }
  [[nodiscard]] const View& operator[](std::string_view key) const;

 private:
  [[nodiscard]] std::vector<Row>& rows_in(std::string_view key);
  std::string_view keep(std::string_view text) { return own_texts_[own_texts_.add(text)]; }
  void fill_kernels(const Timeline& timeline);
  void fill_parameters(const Profile& profile);
  void label_configurations();

  TextTable own_texts_;
  std::vector<View> views_;
};

struct PathStep {
  std::string_view name;
  Nanoseconds start = 0;
  Nanoseconds duration = 0;
};
// The compiles or jobs, or the stages if there is only one compile. None if they share no clock.
std::vector<PathStep> steps_of(const Profile& profile);
// The chain of those that ends last. Each link is the one that ended last before the next began: a
// dependency, or the holder of its slot.
std::vector<PathStep> critical_path(const Profile& profile);

// Compiles and jobs, in the order of their starts.
std::vector<PathStep> compiles_of(const Timeline& timeline);
// Triton's, each with the time of its stages. The first compile's one-time work is in none.
std::vector<Variant> configurations_of(const Timeline& timeline);
// False for an output's name, which a link goes by.
bool is_source_name(std::string_view name);

std::string row_label(const Row& row, std::size_t width);
// The row's name in at most `width` characters.
std::string readable_name(std::string_view name, SpanKind kind, std::size_t width);

}  // namespace cukiln
