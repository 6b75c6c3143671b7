#include "report/page.hpp"

#include "base/embed.hpp"
#include "formats/json.hpp"
#include "formats/short_name.hpp"
#include "report/labels.hpp"
#include "report/page_frame.hpp"
#include "report/trace_report.hpp"
#include "report/verdict_page.hpp"
#include "report/verdict_text.hpp"
#include "timeline/flame_graph.hpp"
#include "trace/exports.hpp"

namespace cukiln {

EMBED_FILE(page_markup, CUKILN_SOURCE_FOLDER "/web/page.html")
EMBED_FILE(chart_script, CUKILN_SOURCE_FOLDER "/web/chart.js")
EMBED_FILE(elements_script, CUKILN_SOURCE_FOLDER "/web/elements.js")
EMBED_FILE(kernel_script, CUKILN_SOURCE_FOLDER "/web/kernel.js")
EMBED_FILE(verdict_script, CUKILN_SOURCE_FOLDER "/web/verdict.js")
EMBED_FILE(gpu_script, CUKILN_SOURCE_FOLDER "/web/gpu.js")
EMBED_FILE(listing_script, CUKILN_SOURCE_FOLDER "/web/listing.js")
EMBED_FILE(overview_script, CUKILN_SOURCE_FOLDER "/web/overview.js")
EMBED_FILE(page_script, CUKILN_SOURCE_FOLDER "/web/page.js")

namespace {

constexpr std::size_t rows_in_a_table = 5000;
// Past this many, the shortest spans are not drawn. The tables still count them.
constexpr std::size_t most_boxes = 2'000'000;

Nanoseconds shortest_drawn(const std::vector<Track>& tracks) {
  std::vector<Nanoseconds> durations;
  for (const Track& track : tracks) {
    for (const Span& span : track.spans) durations.push_back(span.duration);
  }
  if (durations.size() <= most_boxes) return 0;
  std::nth_element(durations.begin(), durations.begin() + most_boxes, durations.end(),
                   std::greater());
  return durations[most_boxes] + 1;
}

class PageData {
 public:
  explicit PageData(const Timeline& timeline)
      : timeline_(timeline),
        labels_(timeline.texts),
        in_full_(texts_kept_in_full(timeline)),
        subject_of_(timeline.texts.size()) {}

  // Each track has a row for each depth. A row has four numbers for each box: the gap before it,
  // its length, its self time and its subject.
  Json chart(const std::vector<Track>& tracks) {
    const Nanoseconds shortest = shortest_drawn(tracks);
    Json json = Json::array();
    for (const Track& track : tracks) {
      std::vector<std::vector<Nanoseconds>> rows;
      std::vector<Nanoseconds> ends;
      const std::vector<Box> boxes = boxes_of(track.spans);
      for (std::size_t i = 0; i < boxes.size(); ++i) {
        const auto& [start, end, depth] = boxes[i];
        if (track.spans[i].duration < shortest) continue;
        rows.resize(std::max<std::size_t>(rows.size(), depth + 1));
        ends.resize(rows.size());
        rows[depth].insert(rows[depth].end(), {start - std::exchange(ends[depth], end), end - start,
                                               track.spans[i].self, subject(track.spans[i])});
      }
      json.push_back(
          {{"name", track.group.empty() ? track.name : track.group + " · " + track.name}});
      json.back()["rows"] = rows;
    }
    return json;
  }

  Json table(const View& view) {
    Json rows = Json::array();
    for (const Row& row : leading_rows(view, rows_in_a_table)) {
      const std::string label = row_label(row, 160);
      std::string full = table_room_ > 0 ? full_name(row.name) : label;
      table_room_ -= std::min(table_room_, full.size());
      rows.push_back({label, full == label ? "" : std::move(full), row.self, row.total, row.count,
                      is_one_of(view.key, {"lines", "families", "passes", "phases", "stages"})
                          ? ""
                          : row.origin,
                      row.detail, row.kind == SpanKind::overhead});
    }
    table_room_ = table_text_limit;
    return {{"key", view.key},
            {"title", view.title},
            {"whole", view.whole},
            {"count", view.rows.size()},
            {"rows", std::move(rows)}};
  }

  Json take_subjects() { return std::move(subjects_); }

 private:
  static constexpr std::size_t table_text_limit = std::size_t{4} << 20U;

  // Its label, kind, and what there is to add to the label.
  std::int64_t subject(const Span& span) {
    auto& known = subject_of_[span.subject()];
    const auto found = std::find_if(known.begin(), known.end(),
                                    [&](const auto& one) { return one.first == span.kind; });
    if (found != known.end()) return found->second;
    const std::string_view label = labels_.short_texts()[labels_.of(span)];
    const std::string_view text = timeline_.texts[span.subject()];
    subjects_.push_back(
        {label, name_of(span.kind) + (span.sampled ? ", sampled" : ""),
         in_full_[span.subject()] && text != label ? full_name(instance_name(text)) : ""});
    return known.emplace_back(span.kind, subjects_.size() - 1).second;
  }

  const Timeline& timeline_;
  Labels labels_;
  std::vector<bool> in_full_;
  std::vector<std::vector<std::pair<SpanKind, std::int64_t>>> subject_of_;
  Json subjects_ = Json::array();
  std::size_t table_room_ = table_text_limit;
};

Json kernel_data(const KernelContent& kernel) {
  // A program's launches lie seconds apart, so they are drawn one at a time, under their verdicts.
  const Timeline timeline = kernel.trace.kernels.empty() ? to_timeline(kernel.trace) : Timeline();
  PageData data(timeline);
  Json json{{"regions", kernel.summary["regions"]},
            {"sheets", Json::array()},
            {"verdicts", nullptr},
            {"subjects", nullptr},
            {"timeline", nullptr}};
  std::vector<Sheet> sheets = trace_sheets(kernel.summary);
  sheets.insert(sheets.begin(), kernels_sheet(kernel.summary));
  for (const auto& [title, columns, figures, rows, bars, groups] : sheets) {
    if (!rows.empty())
      json["sheets"].push_back({{"title", title},
                                {"columns", columns},
                                {"figures", figures},
                                {"rows", rows},
                                {"bars", bars},
                                {"groups", groups}});
  }
  json["verdicts"] = verdict_page_data(kernel.trace, kernel.summary);
  json["timeline"] = data.chart(timeline.tracks);
  json["subjects"] = data.take_subjects();
  return json;
}

}  // namespace

std::string to_page(const PageContent& content) {
  PageData data(content.timeline);
  Json json{{"title", content.title},
            {"headline", content.headline},
            {"remarks", content.remarks},
            {"overview", content.overview}};
  // All at once, since adding a key copies the values that are there.
  for (const char* key : {"tables", "timeline", "flame", "subjects", "kernel"})
    json[key] = Json::array();
  for (const View& view : content.tables) {
    if (!view.rows.empty()) json["tables"].push_back(data.table(view));
  }
  json["timeline"] = data.chart(content.timeline.tracks);
  json["flame"] = data.chart({flame_graph(content.timeline)});
  json["subjects"] = data.take_subjects();
  json["kernel"] = content.kernel != nullptr ? kernel_data(*content.kernel) : Json();
  return fill_page(page_markup(),
                   fmt::format("{}{}{}{}{}{}{}{}", chart_script(), elements_script(),
                               kernel_script(), gpu_script(), listing_script(), verdict_script(),
                               overview_script(), page_script()),
                   json);
}

}  // namespace cukiln
