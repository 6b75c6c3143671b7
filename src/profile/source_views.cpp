// The tables that speak of the user's own code: includes, kernels and their parameters.
#include "base/file.hpp"
#include "formats/cpp_lexer.hpp"
#include "formats/mangled_name.hpp"
#include "profile/views.hpp"

namespace cukiln {
namespace {

// As written: <cute/tensor.hpp>. "" for any other line.
std::string_view included_name(std::string_view line) {
  if (!line.starts_with('#') || directive_name(line) != "include") return "";
  const std::string_view operand = trim(directive_operand(line));
  return operand.substr(0, operand.find_first_of(">\"", 1) + 1);
}

// One row for all the lines that include one header, in whichever file.
std::vector<Row> includes_among(const std::vector<Row>& lines) {
  std::vector<Row> rows;
  std::map<std::string_view, std::size_t> indices;
  for (const Row& line : lines) {
    const std::string_view name = included_name(line.detail);
    if (name.empty()) continue;
    const auto [entry, is_new] = indices.try_emplace(name, rows.size());
    if (is_new) rows.push_back({.name = name, .kind = SpanKind::header, .origin = line.name});
    Row& row = rows[entry->second];
    row.self = std::min(row.self + line.self, longest_time);
    row.total = std::min(row.total + line.total, longest_time);
    ++row.count;
  }
  sort_by_self_time(rows);
  return rows;
}

std::string parameter_name(const Profile& profile, const Multiplier& one) {
  const auto names = profile.template_parameters.find(one.origin);
  if (names != profile.template_parameters.end() && one.position < names->second.size() &&
      !names->second[one.position].empty())
    return names->second[one.position];
  const std::string& value = one.values.front().text;  // Triton's have their names.
  const std::size_t end =
      std::find_if_not(value.begin(), value.end(), is_name_character) - value.begin();
  return value[end] == '=' ? value.substr(0, end) : fmt::format("parameter {}", one.position + 1);
}

}  // namespace

std::vector<Variant> configurations_of(const Timeline& timeline) {
  std::map<TextId, Variant> by_name;
  for (const Track& track : timeline.tracks) {
    for (const Span& span : track.spans) {
      if (span.kind != SpanKind::stage || span.parent == no_parent) continue;
      const Span& compile = track.spans[span.parent];
      const std::string_view name = timeline.texts[compile.name];
      if (compile.kind != SpanKind::compile || !name.ends_with('>')) continue;
      by_name.try_emplace(compile.name, variant_of(name, 0, timeline.texts[compile.origin]))
          .first->second.seconds += to_seconds(span.duration);
    }
  }
  std::vector<Variant> variants;
  variants.reserve(by_name.size());
  for (auto& [name, variant] : by_name) variants.push_back(std::move(variant));
  return variants;
}

Views::Views(const Profile& profile) : Views(profile.timeline) {
  for (Row& row : rows_in("lines")) {
    if (const auto text = profile.source_lines.find(row.name); text != profile.source_lines.end())
      row.detail = text->second;
  }
  rows_in("includes") = includes_among(rows_in("lines"));
  fill_parameters(profile);
  std::map<std::string_view, const LauncherRun*> runs;
  for (const LauncherRun& run : profile.launcher_runs) runs[run.file] = &run;
  for (Row& row : rows_in("files")) {
    if (!runs.contains(row.name)) continue;
    const LauncherRun& run = *runs[row.name];
    row.detail = keep(fmt::format("cukiln: {} in {:.2f} s{}{}", run.outcome, run.seconds,
                                  run.reused.empty() ? "" : ", reused ", join(run.reused, ", ")));
  }
}

std::vector<Row>& Views::rows_in(std::string_view key) {
  return views_.at(std::find(view_keys().begin(), view_keys().end(), key) - view_keys().begin())
      .rows;
}

void Views::fill_kernels(const Timeline& timeline) {
  std::vector<Row>& rows = rows_in("kernels");
  for (const auto& [symbol, origin, optimiser, assembler, count] : kernel_costs(timeline)) {
    const Nanoseconds sum = optimiser + assembler;
    const std::string detail =
        fmt::format("ptxas {:.0f}%", sum > 0 ? 100 * to_seconds(assembler) / to_seconds(sum) : 0);
    rows.push_back({symbol, SpanKind::function, sum, sum, std::max<std::size_t>(count, 1),
                    keep(detail), origin, false,
                    keep(function_name(std::string(symbol)).qualified)});
  }
  sort_by_self_time(rows);
}

void Views::fill_parameters(const Profile& profile) {
  std::vector<Variant> variants = configurations_of(profile.timeline);
  for (const Row& row : rows_in("kernels"))
    variants.push_back(variant_of(row.label, to_seconds(row.self), row.origin));
  std::vector<Row>& rows = rows_in("parameters");
  for (const Multiplier& one : find_multipliers(variants)) {
    rows.push_back({keep(fmt::format("{}: {}", one.family.substr(one.family.rfind(':') + 1),
                                     parameter_name(profile, one))),
                    SpanKind::program, from_seconds(one.added_seconds), from_seconds(one.seconds),
                    one.kernels, keep(one.effect()), one.origin});
  }
  sort_by_self_time(rows);
}

// A kernel may have dozens of constants, of which a few tell its configurations apart.
void Views::label_configurations() {
  std::map<std::string, std::vector<std::pair<Row*, Words>>> kernels;
  std::map<std::pair<std::string, std::string>, std::size_t> uses;
  for (Row& row : rows_in("files")) {
    if (!row.name.ends_with('>')) continue;
    Variant variant = variant_of(row.name, 0);
    for (const std::string& argument : variant.arguments) ++uses[{variant.family, argument}];
    kernels[variant.family].emplace_back(&row, std::move(variant.arguments));
  }
  if (std::ranges::all_of(rows_in("files"), [](const Row& row) { return row.name.ends_with('>'); }))
    views_.front().title = "configurations";
  for (auto& kernel : kernels) {
    if (kernel.second.size() < 2) continue;
    for (auto& [row, arguments] : kernel.second) {
      std::erase_if(arguments, [&](const std::string& argument) {
        return uses[{kernel.first, argument}] == kernel.second.size();
      });
      row->label = keep(fmt::format("{}<{}>", kernel.first, join(arguments, ", ")));
    }
  }
}

}  // namespace cukiln
