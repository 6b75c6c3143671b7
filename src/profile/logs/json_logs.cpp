// Timing logs in JSON, read as a stream: what came before a cut still counts.
#if defined(__SSE2__) && !defined(CUKILN_SANITIZED)  // Its aligned loads pass a text's end.
#define RAPIDJSON_SSE2
#endif
#include <rapidjson/filereadstream.h>
#include <rapidjson/reader.h>
#include <unistd.h>

#include <memory>

#include "profile/logs/pass_table.hpp"
#include "profile/logs/readers.hpp"
#include "profile/logs/trace_events.hpp"

namespace cukiln {
namespace {

struct MlirRow : PassRow {
  bool has_time = false;
  [[nodiscard]] bool is_whole() const { return has_time && !name.empty(); }
};

// The names of its methods are RapidJSON's.
class LogHandler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, LogHandler> {
 public:
  explicit LogHandler(Nanoseconds time_per_character) : trace_(time_per_character) {}

  bool StartObject() {
    const bool is_event =
        path_.size() == 1 ? path_[0] == element : path_.size() == 2 && path_[0] == "traceEvents";
    if (is_event) {
      event_depth_ = path_.size() + 1;
      event_.name.clear();  // Their memory is used again.
      event_.detail.clear();
      event_ = {.name = std::move(event_.name), .detail = std::move(event_.detail)};
    }
    // Its keys may come in any order, so a row of MLIR's takes its place before its children do.
    if (!path_.empty() && path_.back() == element && path_[0] != "traceEvents") {
      open_rows_.push_back(mlir_rows_.size());
      mlir_rows_.emplace_back().indent = path_.size() + 1;
    }
    return enter("");
  }

  bool EndObject(unsigned /*members*/) {
    if (path_.size() == event_depth_) {
      trace_.add(event_);
      event_depth_ = 0;
    }
    if (row_above(0) != nullptr) {
      open_rows_.pop_back();
      if (!mlir_rows_.back().is_whole() && mlir_rows_.back().indent == path_.size())
        mlir_rows_.pop_back();
    }
    path_.pop_back();
    return true;
  }

  bool StartArray() { return enter(element); }

  bool EndArray(unsigned /*elements*/) {
    path_.pop_back();
    return true;
  }

  bool Key(const char* text, unsigned size, bool /*copy*/) {
    path_.back().assign(text, size);
    event_.is_sum |= is_argument() && path_.back() == "avg ms";
    return true;
  }

  bool String(const char* text, unsigned size, bool /*copy*/) {
    if (path_.empty()) return true;
    const std::string& key = path_.back();
    if (is_argument() && (key == "detail" || key == "name")) event_.detail.assign(text, size);
    if (is_field() && key == "name") event_.name.assign(text, size);
    if (is_field() && key == "ph") event_.type = text[0];
    if (MlirRow* row = row_above(0); row != nullptr && key == "name") {
      row->name = trim({text, size});
    } else if (is_field() && is_one_of(key, {"pid", "tid", "id"})) {
      return Double(number_for({text, size}));
    } else if (is_one_of(key, {"ts", "dur", "duration", "percentage"})) {
      if (const auto number = parse_number<double>({text, size})) return Double(*number);
    }
    return true;
  }

  bool Double(double value) {
    if (path_.empty()) return true;
    const std::string& key = path_.back();
    if (is_field()) {
      if (key == "ts") event_.start = value;
      if (key == "dur") event_.duration = value;
      if (key == "pid") event_.process = value;
      if (key == "tid") event_.thread = value;
      if (key == "id") event_.id = value;
    } else if (MlirRow* row = row_above(1)) {
      const std::string& column = path_[path_.size() - 2];
      if (key == "duration" && is_one_of(column, {"user", "wall"})) ++row->columns;
      if (column == "wall" && key == "percentage") row->percent = value;
      if (column == "wall" && key == "duration") {
        row->seconds = to_seconds(from_seconds(value));
        row->has_time = true;
      }
    }
    return true;
  }

  bool Int(int value) { return Double(value); }
  bool Uint(unsigned value) { return Double(value); }
  bool Int64(std::int64_t value) { return Double(static_cast<double>(value)); }
  bool Uint64(std::uint64_t value) { return Double(static_cast<double>(value)); }

  Profile finish() {
    PassTable table;
    for (const MlirRow& row : mlir_rows_) {
      if (row.is_whole()) table.rows.push_back(static_cast<const PassRow&>(row));
    }
    if (table.rows.empty()) return trace_.finish();
    Profile profile = mlir_report(table);
    profile.formats = {"mlir-timing-json"};
    return profile;
  }

 private:
  static constexpr const char* element = "[";

  bool enter(const char* key) {
    path_.emplace_back(key);
    return path_.size() <= deepest_json;
  }

  // The row whose own object is this many levels above the current one.
  MlirRow* row_above(std::size_t levels) {
    MlirRow* row = open_rows_.empty() ? nullptr : &mlir_rows_[open_rows_.back()];
    return row != nullptr && row->indent + levels == path_.size() ? row : nullptr;
  }

  // Some writers name processes and threads, and most write ids in hexadecimal.
  double number_for(std::string_view id) {
    if (const auto number = parse_number<std::uint64_t>(id)) return static_cast<double>(*number);
    return -1.0 - named_ids_.add(id);
  }

  [[nodiscard]] bool is_field() const { return path_.size() == event_depth_; }
  [[nodiscard]] bool is_argument() const {
    return event_depth_ > 0 && path_.size() == event_depth_ + 1 &&
           path_[event_depth_ - 1] == "args";
  }

  Words path_;  // The current key of each open object.
  std::size_t event_depth_ = 0;
  TraceEvent event_;
  TraceBuilder trace_;
  TextTable named_ids_;
  std::vector<MlirRow> mlir_rows_;
  std::vector<std::size_t> open_rows_;
};

}  // namespace

Result<JsonLog> read_json_log(const char* text) {
  LogHandler handler(0);
  rapidjson::StringStream stream(text);
  const rapidjson::ParseResult result =
      rapidjson::Reader()
          .Parse<rapidjson::kParseStopWhenDoneFlag | rapidjson::kParseNanAndInfFlag |
                 rapidjson::kParseTrailingCommasFlag>(stream, handler);
  if (result.Code() == rapidjson::kParseErrorTermination)
    return fail("its JSON nests more than {} deep", deepest_json);
  return JsonLog{handler.finish(), result.IsError() ? result.Offset() : stream.Tell(),
                 !result.IsError()};
}

Profile read_trace_stream(const Descriptor& pipe, Nanoseconds time_per_character) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(
      fdopen(fcntl(pipe.get(), F_DUPFD_CLOEXEC, 0), "r"), std::fclose);
  std::vector<char> buffer(std::size_t{1} << 18U);
  LogHandler handler(time_per_character);
  if (file) {
    rapidjson::FileReadStream stream(file.get(), buffer.data(), buffer.size());
    rapidjson::Reader().Parse(stream, handler);
  }
  while (read(pipe.get(), buffer.data(), buffer.size()) > 0) {
  }
  return handler.finish();
}

}  // namespace cukiln
