#include "kernels/ptx_numbers.hpp"

#include <fmt/format.h>

#include <utility>

namespace cukiln {
namespace {

// Moves `rest` past `mark` and the digits that follow, and gives those. What it passes, but for the
// digits, goes to `text`.
std::string_view digits_after(std::string_view mark, std::string_view& rest, std::string& text) {
  const std::size_t at = rest.find(mark);
  if (at == std::string_view::npos) return {};
  const std::size_t start = at + mark.size();
  const std::size_t end = std::min(rest.find_first_not_of("0123456789", start), rest.size());
  const std::string_view digits = rest.substr(start, end - start);
  text += rest.substr(0, start);
  rest.remove_prefix(end);
  return digits;
}

}  // namespace

std::size_t PtxNumbers::Table::number_of(std::string_view entry) {
  const auto [known, is_new] = numbers.try_emplace(entry, entries.size());
  if (is_new) entries.push_back(entry);
  return known->second;
}

std::size_t PtxNumbers::Counter::renumber(std::size_t old) {
  next = std::max(next, old + *shift + 1);
  return old + *shift;
}

void PtxNumbers::append_location(std::string_view line, const LineTables& tables,
                                 std::string& text) {
  const auto renumber = [&](std::string_view mark, const auto& entries, Table& table, int first) {
    const std::string_view digits = digits_after(mark, line, text);
    const auto entry = entries.find(digits);
    text += entry == entries.end() ? std::string(digits)
                                   : std::to_string(table.number_of(entry->second) + first);
  };
  renumber(".loc\t", tables.files, files_, 1);
  renumber("$L__info_string", tables.strings, strings_, 0);
  renumber("inlined_at ", tables.files, files_, 1);
  text += line;
}

void PtxNumbers::append_code(std::string_view line, std::string& text) {
  for (const std::string_view mark : {"$L__BB", "__local_depot"}) {
    while (!digits_after(mark, line, text).empty()) text += std::to_string(functions_);
  }
  for (const std::string_view mark :
       {"// callseq ", "prototype_", "$L__tmp", "$L__func_begin", "$L__func_end"}) {
    const bool is_prototype = mark == "prototype_";
    if (is_prototype && !contains(line, ": .callprototype") &&
        !trim(line).starts_with(", prototype_") && !contains(line, "), prototype_"))
      continue;
    if (const auto old = parse_number<std::size_t>(digits_after(mark, line, text))) {
      Counter& counter = counters_[is_prototype ? "// callseq " : mark];
      if (!counter.shift) counter.shift = counter.next - *old;
      text += std::to_string(counter.renumber(*old));
    }
  }
  text += line;
}

void PtxNumbers::append_function(std::string_view function, const LineTables& tables,
                                 std::string& text) {
  // Calls are not always in the order of their numbers.
  std::optional<std::size_t> first_call;
  constexpr std::string_view call_mark = "{ // callseq ";
  for (std::size_t at = 0; (at = find_text(function, call_mark, at)) != std::string_view::npos;) {
    at += call_mark.size();
    const std::size_t end = function.find_first_not_of("0123456789", at);
    const auto number = parse_number<std::size_t>(function.substr(at, end - at));
    if (number && (!first_call || number < first_call)) first_call = number;
  }
  for (auto& [mark, counter] : counters_) counter.shift.reset();
  if (Counter& calls = counters_["// callseq "]; first_call) calls.shift = calls.next - *first_call;

  bool in_assembly = false;
  while (!function.empty()) {
    const std::string_view line = take_line(function);
    if (line.ends_with(" inline asm")) in_assembly = line.ends_with("// begin inline asm");
    if (line.starts_with("\t.loc\t")) {
      append_location(line, tables, text);
    } else if (in_assembly || (line.find('_') == std::string_view::npos && !contains(line, "//"))) {
      text += line;
    } else {
      append_code(line, text);
    }
    if (!function.empty()) text += '\n';
  }
  ++functions_;
}

std::string PtxNumbers::file_directives() const {
  std::string text;
  for (std::size_t index = 0; index < files_.entries.size(); ++index)
    text += fmt::format("\t.file\t{}{}\n", index + 1, files_.entries[index]);
  return text;
}

std::string PtxNumbers::string_rows() const {
  std::string text;
  for (std::size_t index = 0; index < strings_.entries.size(); ++index)
    text += fmt::format("$L__info_string{}:\n{}", index, strings_.entries[index]);
  return text;
}

}  // namespace cukiln
