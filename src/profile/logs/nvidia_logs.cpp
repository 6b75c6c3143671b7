// nvcc's --time table and ptxas's -v messages.
#include "profile/logs/log_text.hpp"
#include "profile/logs/readers.hpp"

namespace cukiln {
namespace {

// Counted from the end, since a prefix may hold commas.
enum CsvField : std::uint8_t { unit = 1, metric, tool, arch, output, inputs, phase, source };

std::string_view between(std::string_view line, std::string_view before, std::string_view after) {
  const std::size_t at = line.find(before);
  if (at == std::string_view::npos) return {};
  line.remove_prefix(at + before.size());
  return trim(line.substr(0, line.find(after)));
}

}  // namespace

Profile read_nvcc_csv(const Words& lines) {
  Timeline timeline;
  std::vector<Span>& spans = timeline.tracks.emplace_back(Track{"nvcc", "stages"}).spans;
  std::vector<StageRun> stages;
  LinePrefix prefix;
  double total = 0;
  for (const std::string& line : lines) {
    if (const std::size_t at = line.find("source file name"); at != std::string::npos)
      prefix = LinePrefix(line.substr(0, at));
    const Words fields = trim(line).ends_with("ms") ? split(line, ',') : Words{};
    if (fields.size() < source) continue;
    const auto field = [&](CsvField which) { return trim(fields[fields.size() - which]); };
    const auto milliseconds = parse_number<double>(field(metric));
    if (field(unit) != "ms" || !milliseconds || !(*milliseconds >= 0)) continue;
    const std::string_view own = prefix.strip(line);
    const std::string file(trim(own.substr(0, own.find(','))));
    spans.push_back({.duration = from_seconds(*milliseconds / 1000),
                     .name = timeline.texts.add(field(phase)),
                     .detail = timeline.texts.add(file),
                     .kind = SpanKind::stage});
    const double seconds = to_seconds(spans.back().duration);
    stages.push_back({file, std::string(field(phase)), std::string(field(arch)), total, seconds});
    total += seconds;
  }
  if (spans.empty()) return {};
  Profile profile = laid_out_profile("nvcc-time-csv", std::move(timeline), total);
  profile.stages = std::move(stages);
  profile.note("nvcc's table has no start times: with -t, stages overlap and wall time is less.");
  return profile;
}

Profile read_ptxas_messages(const Words& lines) {
  Timeline timeline;
  std::vector<Span>& spans = timeline.tracks.emplace_back(Track{"ptxas", "functions"}).spans;
  std::string_view entry;
  std::string_view described;  // A function that is no kernel has no other line.
  double total = 0;
  for (const std::string& line : lines) {
    if (!contains(line, "ptxas")) continue;
    if (const auto name = between(line, "Compiling entry function '", "'"); !name.empty())
      entry = name;
    if (const auto name = between(line, "Function properties for ", "\n"); !name.empty())
      described = name;
    const auto milliseconds = parse_number<double>(between(line, "Compile time =", "ms"));
    if (!milliseconds || !(*milliseconds >= 0) || !trim(line).ends_with("ms")) continue;
    const std::string_view name = entry.empty() ? described : std::exchange(entry, {});
    spans.push_back({.duration = from_seconds(*milliseconds / 1000),
                     .name = timeline.texts.add(name.empty() ? "(a function)" : name),
                     .kind = SpanKind::function});
    total += to_seconds(spans.back().duration);
  }
  return spans.empty() ? Profile{} : laid_out_profile("ptxas-verbose", std::move(timeline), total);
}

}  // namespace cukiln
