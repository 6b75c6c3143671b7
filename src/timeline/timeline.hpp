// Nested spans on tracks. Importers make them; summaries, Perfetto files and the page read them.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace cukiln {

using Nanoseconds = std::int64_t;

// About three years. Times are clamped to it, so that sums of them cannot overflow.
constexpr Nanoseconds longest_time = 100'000'000'000'000'000;
Nanoseconds from_seconds(double seconds);
constexpr double to_seconds(Nanoseconds time) { return static_cast<double>(time) / 1e9; }
// The clock that all processes of a machine share.
Nanoseconds monotonic_time();

enum class SpanKind : std::uint8_t {
  // These are no work of their own: time that is only in them is unattributed.
  program,
  compile,
  group,
  rest,
  wait,
  summary,  // Time that other spans hold too, divided in another way.
  // These say when time went.
  job,
  stage,
  phase,
  overhead,
  // These say what it went to.
  header,
  instantiation,
  function,
  pass,
  // Of a running kernel. Profiles have the kinds before this one.
  region,
};

constexpr bool is_work(SpanKind kind) { return kind >= SpanKind::job; }
constexpr bool is_entity(SpanKind kind) {
  return kind >= SpanKind::header && kind <= SpanKind::pass;
}
const std::vector<std::string>& span_kind_names();
// One that is not known counts as a phase.
SpanKind span_kind_named(std::string_view name);
inline const std::string& name_of(SpanKind kind) {
  return span_kind_names()[static_cast<std::size_t>(kind)];
}

// 0 is the empty text.
using TextId = std::uint32_t;

class TextTable {
 public:
  TextTable() { add(""); }
  TextTable(TextTable&&) = default;
  TextTable& operator=(TextTable&&) = default;

  TextId add(std::string_view text);
  [[nodiscard]] std::string_view operator[](TextId id) const { return texts_[id]; }
  [[nodiscard]] std::size_t size() const { return texts_.size(); }

 private:
  struct Hash {
    std::size_t operator()(std::string_view text) const;
  };

  std::deque<std::string> texts_;
  std::unordered_map<std::string_view, TextId, Hash> ids_;
};

constexpr std::uint32_t no_parent = std::numeric_limits<std::uint32_t>::max();

struct Span {
  Nanoseconds start = 0;
  Nanoseconds duration = 0;
  TextId name = 0;    // As the tool prints it.
  TextId detail = 0;  // What it worked on.
  SpanKind kind = SpanKind::phase;
  bool sampled = false;
  TextId origin = 0;  // "file:line" that set it off, and all inside it.
  std::uint32_t parent = no_parent;
  Nanoseconds self = 0;

  [[nodiscard]] Nanoseconds end() const { return start + duration; }
  [[nodiscard]] TextId subject() const { return is_entity(kind) && detail != 0 ? detail : name; }
};

struct Track {
  std::string group;
  std::string name;
  std::vector<Span> spans{};  // Each comes after its parent and before that one's next sibling.
};

// Adds spans, `shift` later, to a list whose texts are in another table.
void copy_spans(const std::vector<Span>& spans, const TextTable& from, Nanoseconds shift,
                std::vector<Span>& to, TextTable& texts);

struct Timeline {
  TextTable texts;
  std::vector<Track> tracks;

  void append(const Timeline& other, Nanoseconds shift);
};

// Orders spans that have true times, and sets their parents and self times. Where they cross, an
// instant belongs to the one that began last. Of equal ones, the earlier in the list is outside.
void nest(std::vector<Span>& spans);

// For spans in that order: each stretch of time with the span that it belongs to.
using StretchVisitor = std::function<void(std::size_t span, Nanoseconds begin, Nanoseconds end)>;
void for_each_stretch(const std::vector<Span>& spans, const StretchVisitor& visit);

// For spans with parents and durations but no times: puts each after its earlier siblings, and sets
// self times. Children that ran on several threads may outlast their parent.
void lay_out(std::vector<Span>& spans, Nanoseconds start);

// Adds laid-out spans to a list that is yet to be nested, shrunk if they outlast `room`.
void fit_into(std::vector<Span>& spans, const std::vector<Span>& laid_out, Nanoseconds start,
              Nanoseconds room);

// A span as it is drawn: inside its parent, and clear of its siblings.
struct Box {
  Nanoseconds start = 0;
  Nanoseconds end = 0;
  std::uint32_t depth = 0;
};
std::vector<Box> boxes_of(const std::vector<Span>& spans);

// Gives stretches, in the order of their starts, the first lane that is free.
class Lanes {
 public:
  std::size_t place(Nanoseconds start, Nanoseconds end);

 private:
  std::vector<Nanoseconds> ends_;
};

}  // namespace cukiln
