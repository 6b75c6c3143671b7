#include "profile/views.hpp"

#include "formats/short_name.hpp"

namespace cukiln {
namespace {

// A span's row, or 0 if it has none.
using RowKey = std::uint64_t;
using KeyFunction = std::function<RowKey(const Span& span, TextId origin)>;

// The key's low half is the row's name, in `names`.
std::vector<Row> merge_spans(const Timeline& timeline, const TextTable& names,
                             const KeyFunction& key_of) {
  struct Open {
    std::uint32_t span;
    std::size_t row;
    TextId origin;
  };
  std::vector<Row> rows(1);  // The first takes what belongs to none.
  std::vector<unsigned> open_count(1);
  std::unordered_map<RowKey, std::size_t> indices{{0, 0}};
  for (const Track& track : timeline.tracks) {
    std::vector<Open> open;
    const auto close_until = [&](std::uint32_t parent) {
      for (; !open.empty() && open.back().span != parent; open.pop_back())
        --open_count[open.back().row];
    };
    for (std::uint32_t i = 0; i < track.spans.size(); ++i) {
      const Span& span = track.spans[i];
      close_until(span.parent);
      const TextId origin = span.origin != 0 || open.empty() ? span.origin : open.back().origin;
      // Waiting for another tool is no cost of the header in which it happens.
      for (std::size_t outer = 0; span.kind == SpanKind::wait && outer < open.size(); ++outer) {
        const auto is_same = [&](const Open& other) { return other.row == open[outer].row; };
        if (std::none_of(open.data(), &open[outer], is_same))
          rows[open[outer].row].total -= span.duration;
      }
      const RowKey key = span.kind == SpanKind::wait ? 0 : key_of(span, origin);
      const auto [entry, is_new] = indices.try_emplace(key, rows.size());
      if (is_new) {
        rows.push_back({.name = names[static_cast<TextId>(key)],
                        .kind = span.kind,
                        .origin = timeline.texts[origin]});
        open_count.push_back(0);
      }
      Row& row = rows[entry->second];
      row.self = std::min(row.self + span.self, longest_time);
      if (open_count[entry->second]++ == 0)
        row.total = std::min(row.total + span.duration, longest_time);
      ++row.count;
      row.sampled |= span.sampled;
      open.push_back({i, entry->second, origin});
    }
    close_until(no_parent);
  }
  rows.erase(rows.begin());
  for (Row& row : rows) {
    if (row.kind == SpanKind::instantiation) row.name = instance_name(row.name);
  }
  sort_by_self_time(rows);
  return rows;
}

// Nothing waits for a stage while it only writes its trace, which older profiles have inside it.
std::vector<PathStep> stage_steps(const Timeline& timeline) {
  std::vector<PathStep> steps;
  for (const Track& track : timeline.tracks) {
    for (const Span& span : track.spans) {
      if (span.kind == SpanKind::stage && span.parent == no_parent) {
        steps.push_back({timeline.texts[span.name], span.start, span.duration});
      } else if (span.kind == SpanKind::overhead && span.parent != no_parent && !steps.empty() &&
                 span.start > steps.back().start) {
        steps.back().duration = span.start - steps.back().start;
      }
    }
  }
  return steps;
}

}  // namespace

const Words& view_keys() {
  static const Words keys{"files",   "lines",    "includes",       "parameters", "kernels",
                          "headers", "families", "instantiations", "functions",  "passes",
                          "stages",  "phases",   "overlapping"};
  return keys;
}

void sort_by_self_time(std::vector<Row>& rows) {
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Row& left, const Row& right) { return left.self > right.self; });
}

std::vector<Row> leading_rows(const View& view, std::size_t count) {
  if (view.rows.size() <= count) return view.rows;
  std::vector<Nanoseconds> totals;
  totals.reserve(view.rows.size());
  for (const Row& row : view.rows) totals.push_back(row.total);
  const auto cut = totals.begin() + static_cast<std::ptrdiff_t>(count);
  std::nth_element(totals.begin(), cut, totals.end(), std::greater());
  std::vector<Row> rows;
  for (const Row& row : view.rows) {
    if (rows.size() < count || row.total > *cut) rows.push_back(row);
  }
  return rows;
}

std::string_view instance_name(std::string_view detail) {
  const std::size_t open = detail.find(" [");
  if (open == std::string_view::npos || !detail.ends_with(']')) return detail;
  return detail.substr(open + 2, detail.size() - open - 3);
}

std::string family_name(std::string_view detail) {
  return template_family(detail.ends_with(']') ? detail.substr(0, detail.find(" [")) : detail);
}

std::vector<Row> rows_of(const Profile& profile) {
  const TextTable& texts = profile.timeline.texts;
  if (profile.is_live) {
    return merge_spans(profile.timeline, texts, [](const Span& span, TextId) -> RowKey {
      return is_work(span.kind) ? static_cast<RowKey>(span.kind) << 32U | span.subject() : 0;
    });
  }
  std::vector<Row> rows;
  for (const Track& track : profile.timeline.tracks) {
    for (const Span& span : track.spans) {
      if (is_work(span.kind))
        rows.push_back(
            {texts[span.name], span.kind, span.self, span.duration, 1, texts[span.detail]});
    }
  }
  sort_by_self_time(rows);
  return rows;
}

Views::Views(const Timeline& timeline) {
  const auto add = [&](const char* title, const TextTable& names, const KeyFunction& key_of) {
    views_.push_back({view_keys()[views_.size()], title, merge_spans(timeline, names, key_of)});
  };
  const auto add_kinds = [&](const char* title, SpanKind one, SpanKind other) {
    add(title, timeline.texts, [&](const Span& span, TextId) {
      return span.kind == one || span.kind == other ? span.subject() : 0;
    });
  };
  add_kinds("files", SpanKind::compile, SpanKind::job);
  for (Row& row : views_.back().rows) row.self = row.total;  // Their work is on other tracks.
  sort_by_self_time(views_.back().rows);
  add("your lines", timeline.texts,
      [](const Span& span, TextId origin) { return is_entity(span.kind) ? origin : 0; });
  for (Row& row : views_.back().rows) row.kind = SpanKind::header;  // Shown as a path.
  views_.push_back({"includes", "your includes", {}});
  views_.push_back({"parameters", "template parameters, by the kernels that they add", {}});
  views_.push_back({"kernels", "kernels, by optimiser and ptxas", {}});
  fill_kernels(timeline);
  add_kinds("headers", SpanKind::header, SpanKind::header);
  std::vector<TextId> family_of(timeline.texts.size());
  add("template families", own_texts_, [&](const Span& span, TextId) -> RowKey {
    if (span.kind != SpanKind::instantiation) return 0;
    TextId& family = family_of[span.subject()];
    if (family == 0) family = own_texts_.add(family_name(timeline.texts[span.subject()]));
    return family;
  });
  add_kinds("instantiations", SpanKind::instantiation, SpanKind::instantiation);
  add_kinds("functions", SpanKind::function, SpanKind::function);
  add_kinds("passes", SpanKind::pass, SpanKind::pass);
  add_kinds("stages", SpanKind::stage, SpanKind::stage);
  add_kinds("phases", SpanKind::phase, SpanKind::overhead);
  add_kinds("timers that overlap the others", SpanKind::summary, SpanKind::summary);
  label_configurations();

  Nanoseconds work = 0;
  for (const Track& track : timeline.tracks) {
    for (const Span& span : track.spans) {
      if (is_work(span.kind) && span.kind != SpanKind::overhead)
        work = std::min(work + span.self, longest_time);
    }
  }
  for (View& view : views_) view.whole = view.key == "files" ? 0 : work;
  for (const Row& row : views_.front().rows)
    views_.front().whole = std::min(views_.front().whole + row.total, longest_time);
}

const View& Views::operator[](std::string_view key) const {
  return views_.at(std::find(view_keys().begin(), view_keys().end(), key) - view_keys().begin());
}

std::vector<PathStep> compiles_of(const Timeline& timeline) {
  std::vector<PathStep> steps;
  for (const Track& track : timeline.tracks) {
    for (const Span& span : track.spans) {
      if (span.kind == SpanKind::compile || span.kind == SpanKind::job)
        steps.push_back({timeline.texts[span.name], span.start, span.duration});
    }
  }
  std::stable_sort(steps.begin(), steps.end(), [](const PathStep& left, const PathStep& right) {
    return left.start < right.start;
  });
  return steps;
}

bool is_source_name(std::string_view name) {
  return is_one_of(name.substr(std::min(name.rfind('.'), name.size())),
                   {".cu", ".cpp", ".cc", ".cxx", ".c", ".ptx"});
}

std::vector<PathStep> steps_of(const Profile& profile) {
  // Logs of single compiles have no clock in common.
  const bool has_one_clock = profile.is_live || has_word(profile.formats, "ninja-log");
  std::vector<PathStep> steps =
      has_one_clock ? compiles_of(profile.timeline) : std::vector<PathStep>{};
  if (steps.size() < 2)
    steps = profile.is_live ? stage_steps(profile.timeline) : std::vector<PathStep>{};
  return steps;
}

std::vector<PathStep> critical_path(const Profile& profile) {
  std::vector<PathStep> steps = steps_of(profile);
  const auto end_of = [](const PathStep& step) { return step.start + step.duration; };
  std::stable_sort(steps.begin(), steps.end(), [&](const PathStep& left, const PathStep& right) {
    return end_of(left) < end_of(right);
  });
  std::vector<PathStep> path;
  for (; !steps.empty(); steps.pop_back()) {
    if (path.empty() || end_of(steps.back()) <= path.back().start) path.push_back(steps.back());
  }
  return {path.rbegin(), path.rend()};
}

std::string row_label(const Row& row, std::size_t width) {
  return readable_name(row.label.empty() ? row.name : row.label, row.kind, width);
}

std::string readable_name(std::string_view name, SpanKind kind, std::size_t width) {
  if (kind == SpanKind::compile && name.ends_with('>')) return short_name(name, width);
  if (kind == SpanKind::header || kind == SpanKind::job) return short_path(name, width);
  if (kind == SpanKind::compile || kind == SpanKind::program || kind == SpanKind::region)
    return clipped(name, width);
  return short_name(kind == SpanKind::instantiation ? instance_name(name) : name, width);
}

}  // namespace cukiln
