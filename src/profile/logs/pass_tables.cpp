// The tables that MLIR's and LLVM's pass managers print.
#include "profile/logs/log_text.hpp"
#include "profile/logs/readers.hpp"

namespace cukiln {
namespace {

constexpr std::size_t deepest_row = 256;

struct TableRow : MlirRow {
  std::size_t columns = 0;
};

// "0.0881 (  9.1%)    0.1539 ( 23.1%)  Name", after anything. Wall time is the last column.
std::optional<TableRow> parse_row(std::string_view line) {
  TableRow row;
  std::size_t end = 0;
  for (std::size_t close = 0; (close = line.find("%)", end)) != std::string_view::npos;) {
    const std::size_t open = line.rfind('(', close);
    if (open == std::string_view::npos || open < end) break;
    const std::string_view before = trim(line.substr(end, open - end));
    const std::string_view number = before.substr(before.find_last_not_of("0123456789.-") + 1);
    const auto seconds = parse_number<double>(number);
    const auto percent = parse_number<double>(trim(line.substr(open + 1, close - open - 1)));
    // Both tools print four decimals, which ordinary text seldom has.
    if (!seconds || number.size() < 6 || number[number.size() - 5] != '.') {
      if (row.columns > 0) break;
    } else {
      row.seconds = to_seconds(from_seconds(*seconds));
      row.percent = percent.value_or(0);
      ++row.columns;
    }
    end = close + 2;
  }
  row.name = trim(line.substr(end));
  row.indent = line.find_first_not_of(' ', end) - end;
  // gcc's rows have such columns too, after their names.
  if (row.columns == 0 || row.name.empty() || line.ends_with("%)")) return std::nullopt;
  return row;
}

std::optional<double> number_after(std::string_view line, std::string_view label) {
  const std::size_t at = line.rfind(label);
  if (at == std::string_view::npos) return std::nullopt;
  const auto words = words_of(line.substr(at + label.size()));
  const auto number = words.empty() ? std::nullopt : parse_number<double>(words[0]);
  return number ? std::optional(to_seconds(from_seconds(*number))) : std::nullopt;
}

// With no Total row and no heading, the largest row's percentage is the most exact clue.
double total_from_shares(const std::vector<MlirRow>& rows) {
  const auto largest = std::max_element(
      rows.begin(), rows.end(), [](const auto& a, const auto& b) { return a.percent < b.percent; });
  if (largest != rows.end() && largest->percent > 0)
    return to_seconds(from_seconds(largest->seconds / largest->percent * 100));
  double sum = 0;
  for (const MlirRow& row : rows) sum += row.seconds;
  return sum;
}

bool is_pipeline(std::string_view name) {
  return name == "root" || name.starts_with("Pipeline Collection") || name.ends_with("' Pipeline");
}

void explain_rest(Profile& profile, double rest, bool lowers_triton) {
  if (rest < -0.01 * profile.total_seconds) {
    profile.note(
        "Rest is negative where a pass, such as the inliner, runs a pipeline that is counted "
        "twice.");
  }
  if (rest < 0.2 * profile.total_seconds || rest < 0.01) return;
  profile.advice.push_back(
      {"inference",
       lowers_triton
           ? fmt::format("Rest ({:.2f} s) is most likely LLVM translation and optimisation, which "
                         "Triton runs while MLIR's timer is still going. LLVM_ENABLE_TIMING misses "
                         "it. Measure it with: cukiln profile -- python SCRIPT",
                         rest)
           : fmt::format(
                 "Rest ({:.2f} s) is most likely work that the program does while its pass "
                 "manager is alive, outside any pass. Destroy the pass manager right after "
                 "its run, or sample with perf record. For Triton: cukiln profile -- python "
                 "SCRIPT",
                 rest)});
}

struct Table {
  std::string title;
  std::optional<double> total;
  std::optional<bool> is_llvm;
  std::size_t counter_columns = 0;  // Memory and instructions, between the times and the name.
  std::vector<MlirRow> rows;
};

Profile llvm_group(const Table& table) {
  // The other groups divide time that is inside these.
  const bool counts = table.title.empty() || contains(table.title, "Pass execution timing") ||
                      contains(table.title, "LLVM IR Parsing");
  double total = table.total.value_or(total_from_shares(table.rows));
  Timeline timeline;
  Track& track = timeline.tracks.emplace_back(Track{"LLVM", counts ? "passes" : table.title});
  for (const MlirRow& row : table.rows) {
    // LLVM 14 prints these two with all that they run.
    if (is_one_of(row.name, {"ModuleInlinerWrapperPass", "DevirtSCCRepeatedPass"})) {
      total -= row.seconds;
    } else if (row.name != "Total") {
      track.spans.push_back({.duration = from_seconds(std::max(0.0, row.seconds)),
                             .name = timeline.texts.add(row.name),
                             .kind = counts ? SpanKind::pass : SpanKind::summary});
    }
  }
  return laid_out_profile("llvm-time-passes", std::move(timeline), counts ? total : 0);
}

}  // namespace

Profile mlir_report(const std::vector<MlirRow>& rows, std::optional<double> stated_total) {
  const bool is_list = !rows.empty() && rows.front().name == "root";
  Timeline timeline;
  std::vector<Span>& spans = timeline.tracks.emplace_back(Track{"MLIR", "passes"}).spans;
  std::vector<std::pair<std::size_t, std::uint32_t>> open;  // Depths and indices.
  std::optional<double> rest;
  bool lowers_triton = false;
  for (const MlirRow& row : rows) {
    if (row.name == "Total") stated_total = row.seconds;
    if (row.name == "Rest") rest = row.seconds;
    if (row.name == "Total" || (is_list && is_pipeline(row.name))) continue;
    // Where a paste has collapsed the spaces, an analysis still belongs to the pass above it.
    const std::size_t depth = row.indent == 1 && row.name.starts_with("(A)") ? 2 : row.indent;
    while (!open.empty() && (is_list || open.back().first >= depth || open.size() >= deepest_row))
      open.pop_back();
    spans.push_back({.duration = from_seconds(std::max(0.0, row.seconds)),
                     .name = timeline.texts.add(row.name),
                     .kind = row.name == "Rest"      ? SpanKind::rest
                             : is_pipeline(row.name) ? SpanKind::group
                                                     : SpanKind::pass,
                     .parent = open.empty() ? no_parent : open.back().second});
    open.emplace_back(depth, spans.size() - 1);
    // LLVMDIScope is the last pass of that same pipeline, so a fragment often has it.
    lowers_triton |= row.name.ends_with("GPUToLLVM") || row.name == "LLVMDIScope";
  }
  Profile profile = laid_out_profile("mlir-timing", std::move(timeline),
                                     stated_total.value_or(total_from_shares(rows)));
  if (!stated_total) profile.note("A report has no total, so that comes from a row's percentage.");
  profile.unattributed_seconds = rest;
  explain_rest(profile, rest.value_or(0), lowers_triton);
  return profile;
}

Profile read_pass_tables(const Words& lines) {
  Profile profile;
  Table table;
  const auto close_table = [&] {
    if (!table.rows.empty()) {
      profile.append(table.is_llvm.value_or(false) ? llvm_group(table)
                                                   : mlir_report(table.rows, table.total));
    }
    table = {};
  };
  std::optional<LinePrefix> heading;  // Set between the two rules around a title.
  for (const std::string& line : lines) {
    if (const std::size_t rule = line.find("===---"); rule != std::string::npos) {
      if (heading) {
        heading.reset();
      } else {
        close_table();
        heading.emplace(line.substr(0, rule));
      }
    } else if (const auto total = number_after(line, "Total Execution Time:")) {
      if (!table.rows.empty()) close_table();
      table.is_llvm = contains(line, "wall clock");
      table.total = *table.is_llvm ? number_after(line, "(") : total;
      heading.reset();
    } else if (contains(line, "--- Name ---")) {
      table.is_llvm = true;
      for (const char* counter : {"-Mem-", "-Instr-"})
        table.counter_columns += contains(line, counter) ? 1 : 0;
    } else if (auto row = parse_row(line)) {
      if (!table.is_llvm) table.is_llvm = row->columns > 2;
      if (const auto words = words_of(row->name); words.size() > table.counter_columns)
        row->name.erase(0, words[table.counter_columns].data() - row->name.data());
      table.rows.push_back(*row);
      if (row->name == "Total") close_table();
      heading.reset();
    } else if (heading) {
      // Other output may come between the rules too.
      const bool is_known = contains(line, "xecution tim") || contains(line, "LLVM IR Parsing");
      if (table.title.empty() || is_known) table.title = trim(heading->strip(line));
    }
  }
  close_table();
  return profile;
}

}  // namespace cukiln
