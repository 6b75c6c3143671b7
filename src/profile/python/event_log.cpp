#include "profile/python/event_log.hpp"

#include "formats/json.hpp"
#include "profile/logs/readers.hpp"
#include "profile/python/pass_samples.hpp"

namespace cukiln {
namespace {

class EventReader {
 public:
  explicit EventReader(std::string_view samples) : sample_records_(samples) {}

  void add(const Json& event) {
    Thread& thread = threads_[{event.at("process"), event.at("thread")}];
    if (event.contains("begin")) {
      thread.spans.push_back({.start = time_of(event["begin"]),
                              .name = texts().add(event.at("name").get<std::string>()),
                              .kind = span_kind_named(event.at("kind").get<std::string>()),
                              .origin = texts().add(event.value("origin", ""))});
      thread.open.push_back(thread.spans.size() - 1);
      if (event.contains("samples_of")) {
        thread.sampled.push_back(thread.open.back());
        library_ = event["samples_of"];
      }
    } else if (event.contains("end") && !thread.open.empty()) {
      close(thread, time_of(event["end"]));
    } else if (event.contains("mlir_report")) {
      add_passes(thread, event["mlir_report"].get<std::string>(), time_of(event.at("from")),
                 time_of(event.at("to")));
    } else if (event.contains("note")) {
      profile_.note(event["note"]);
    }
  }

  Profile finish(Nanoseconds end) {
    const auto samples =
        library_.empty() ? PassSamples() : PassSamples::read(sample_records_, library_);
    if (!library_.empty() && !sample_records_.empty() && (!samples || samples->names_nothing()))
      profile_.note(fmt::format("LLVM's passes have no names: {} has no symbols.", library_));
    for (auto& [key, thread] : threads_) {
      while (!thread.open.empty()) close(thread, end);
      for (const std::size_t index : samples ? thread.sampled : std::vector<std::size_t>{})
        samples->add_spans(thread.spans[index].start, thread.spans[index].end(), texts(),
                           thread.spans);
      nest(thread.spans);
      if (!thread.spans.empty())
        profile_.timeline.tracks.push_back({key.first, key.second, std::move(thread.spans)});
    }
    return std::move(profile_);
  }

 private:
  struct Thread {
    std::vector<Span> spans;
    std::vector<std::size_t> open;
    std::vector<std::size_t> sampled;
  };

  static Nanoseconds time_of(const Json& value) {
    if (!value.is_number_integer()) return 0;
    return std::clamp(value.get<Nanoseconds>(), Nanoseconds{0}, longest_time);
  }

  TextTable& texts() { return profile_.timeline.texts; }

  static void close(Thread& thread, Nanoseconds end) {
    Span& span = thread.spans[thread.open.back()];
    span.duration = std::max<Nanoseconds>(0, end - span.start);
    thread.open.pop_back();
  }

  // The report's Rest is all that happened while the pass manager lived, which has its own spans.
  void add_passes(Thread& thread, std::string_view report, Nanoseconds from, Nanoseconds to) {
    Profile passes = read_pass_tables(split(report, '\n'));
    if (passes.timeline.tracks.empty()) return;
    std::vector<Span>& rows = passes.timeline.tracks.front().spans;
    if (rows.back().kind == SpanKind::rest) rows.pop_back();
    for (Span& row : rows) row.kind = is_work(row.kind) ? row.kind : SpanKind::phase;
    std::vector<Span> own;
    copy_spans(rows, passes.timeline.texts, 0, own, texts());
    fit_into(thread.spans, own, from, std::max<Nanoseconds>(0, to - from));
  }

  std::string_view sample_records_;
  std::string library_;
  std::map<std::pair<std::string, std::string>, Thread> threads_;
  Profile profile_;
};

}  // namespace

Profile read_event_log(std::string_view events, std::string_view samples, Nanoseconds end) {
  EventReader reader(samples);
  while (!events.empty()) {
    try {
      if (const auto event = parse_json(take_line(events))) reader.add(*event);
    } catch (const Json::exception&) {  // A full disk or a kill can damage a line.
    }
  }
  return reader.finish(end);
}

}  // namespace cukiln
