#include "report/perfetto.hpp"

#include <protozero/pbf_writer.hpp>

#include <map>

#include "formats/json.hpp"
#include "report/labels.hpp"

namespace cukiln {
namespace {

using protozero::pbf_writer;

// Field numbers and values of perfetto_trace.proto.
constexpr unsigned trace_packet = 1;
namespace packet {
enum : std::uint8_t {
  timestamp = 8,
  sequence = 10,
  event = 11,
  interned_data = 12,
  sequence_flags = 13,
  track = 60
};
constexpr unsigned state_cleared = 1;
constexpr unsigned needs_state = 2;
}  // namespace packet
namespace track {
enum : std::uint8_t { id = 1, name = 2, parent = 5, child_ordering = 11, rank = 12 };
constexpr int ordered_by_rank = 3;
}  // namespace track
namespace event {
enum : std::uint8_t { annotation = 4, type = 9, name_id = 10, track = 11, category = 22 };
constexpr int begins = 1;
constexpr int ends = 2;
}  // namespace event
namespace annotation {
enum : std::uint8_t { name = 10, text_id = 17 };
}
namespace interned {
enum : std::uint8_t { event_names = 2, annotation_texts = 29, id = 1, text = 2 };
}

class PerfettoWriter {
 public:
  explicit PerfettoWriter(const Timeline& timeline)
      : timeline_(timeline),
        labels_(timeline.texts),
        in_full_(texts_kept_in_full(timeline)),
        written_(timeline.texts.size()) {}

  std::string write() {
    start_packet(packet::state_cleared);
    std::map<std::string_view, std::uint64_t> groups;
    for (const Track& one : timeline_.tracks) {
      if (!groups.contains(one.group)) groups[one.group] = describe_track(one.group, 0);
      write_spans(one.spans, describe_track(one.name, groups[one.group]));
    }
    return std::move(bytes_);
  }

 private:
  pbf_writer start_packet(unsigned flags = packet::needs_state) {
    pbf_writer writer(trace_, trace_packet);
    writer.add_uint32(packet::sequence, 1);
    writer.add_uint32(packet::sequence_flags, flags);
    return writer;
  }

  std::uint64_t describe_track(std::string_view name, std::uint64_t parent) {
    pbf_writer outer = start_packet();
    pbf_writer writer(outer, packet::track);
    writer.add_uint64(track::id, ++tracks_);
    writer.add_string(track::name, valid_utf8(name));
    writer.add_enum(track::child_ordering, track::ordered_by_rank);
    writer.add_int32(track::rank, static_cast<int>(tracks_));
    if (parent != 0) writer.add_uint64(track::parent, parent);
    return tracks_;
  }

  // Perfetto's ids start at 1.
  static void intern(pbf_writer& data, unsigned table, TextId id, std::string_view text) {
    pbf_writer entry(data, table);
    entry.add_uint64(interned::id, id + 1);
    entry.add_string(interned::text, valid_utf8(text));
  }

  void begin(const Span& span, Nanoseconds time, std::uint64_t on_track) {
    const TextId label = labels_.of(span);
    std::vector<std::pair<const char*, TextId>> facts{
        {"name", span.name}, {"detail", span.detail}, {"origin", span.origin}};
    std::erase_if(facts, [&](const auto& fact) {
      return fact.second == 0 || !in_full_[fact.second] ||
             timeline_.texts[fact.second] == labels_.short_texts()[label];
    });
    pbf_writer outer = start_packet();
    outer.add_uint64(packet::timestamp, time);
    {
      pbf_writer data(outer, packet::interned_data);
      for (; labels_written_ <= label; ++labels_written_)
        intern(data, interned::event_names, labels_written_,
               labels_.short_texts()[labels_written_]);
      for (const auto& [key, text] : facts) {
        if (!written_[text]) intern(data, interned::annotation_texts, text, timeline_.texts[text]);
        written_[text] = true;
      }
    }
    pbf_writer writer(outer, packet::event);
    writer.add_enum(event::type, event::begins);
    writer.add_uint64(event::track, on_track);
    writer.add_uint64(event::name_id, label + 1);
    writer.add_string(event::category, name_of(span.kind));
    for (const auto& [key, text] : facts) {
      pbf_writer fact(writer, event::annotation);
      fact.add_string(annotation::name, key);
      fact.add_uint64(annotation::text_id, text + 1);
    }
  }

  void write_spans(const std::vector<Span>& spans, std::uint64_t on_track) {
    std::vector<Nanoseconds> ends;
    const auto close_to_depth = [&](std::size_t depth) {
      for (; ends.size() > depth; ends.pop_back()) {
        pbf_writer outer = start_packet();
        outer.add_uint64(packet::timestamp, ends.back());
        pbf_writer writer(outer, packet::event);
        writer.add_enum(event::type, event::ends);
        writer.add_uint64(event::track, on_track);
      }
    };
    const std::vector<Box> boxes = boxes_of(spans);
    for (std::size_t i = 0; i < spans.size(); ++i) {
      close_to_depth(boxes[i].depth);
      begin(spans[i], boxes[i].start, on_track);
      ends.push_back(boxes[i].end);
    }
    close_to_depth(0);
  }

  const Timeline& timeline_;
  Labels labels_;
  std::vector<bool> in_full_;
  std::vector<bool> written_;
  TextId labels_written_ = 0;
  std::uint64_t tracks_ = 0;
  std::string bytes_;
  pbf_writer trace_{bytes_};
};

}  // namespace

std::string to_perfetto(const Timeline& timeline) { return PerfettoWriter(timeline).write(); }

}  // namespace cukiln
