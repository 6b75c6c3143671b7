#include "kernels/ptx_join.hpp"

#include <set>
#include <span>

#include "formats/ptx_instruction.hpp"
#include "formats/ptx_module.hpp"
#include "kernels/ptx_numbers.hpp"

namespace cukiln {
namespace {

constexpr std::string_view string_label = "$L__info_string";
constexpr std::string_view demoted_remark = " has been demoted";

enum class Kind : std::uint8_t { declaration, variable, function };

struct Unit {
  std::size_t size = 0;
  std::vector<std::pair<Kind, std::string_view>> order;
  LineTables lines;
  std::map<std::string_view, std::string_view> linkage_remarks;  // By function.
};

struct Item {
  std::string text;
  std::vector<std::size_t> units;  // The text is that of the first.
  std::size_t arrival = 0;
  bool is_written = false;
};

std::string_view variable_name(std::string_view text) {
  text = trim(text.substr(0, text.find_first_of("[=;")));
  return text.substr(text.find_last_of(" \t") + 1);
}

// The optimiser aligns a variable further where that helps a kernel.
bool take_larger_alignment(std::string& kept, std::string_view other) {
  const auto split_at_alignment = [](std::string_view text) {
    const std::size_t start = std::min(text.find(".align "), text.size() - 7) + 7;
    const std::size_t end = std::min(text.find(' ', start), text.size());
    return std::pair(std::string(text.substr(0, start)).append(text.substr(end)),
                     parse_number<unsigned>(text.substr(start, end - start)));
  };
  if (!contains(kept, ".align ") || !contains(other, ".align ")) return false;
  const auto [rest, alignment] = split_at_alignment(kept);
  const auto [other_rest, other_alignment] = split_at_alignment(other);
  if (rest != other_rest || !alignment || !other_alignment) return false;
  if (other_alignment > alignment) kept = other;
  return true;
}

class Joiner {
 public:
  explicit Joiner(const std::map<std::string, std::size_t, std::less<>>& places)
      : places_(places) {}

  Result<> add(std::string_view text) {
    const PtxModule module = TRY(read_ptx_module(text));
    Unit& unit = units_.emplace_back();
    unit.size = text.size();
    const auto header = std::find_if(module.items.begin(), module.items.end(), [](auto& item) {
      return item.text.starts_with(".address_size");
    });
    if (header == module.items.end()) return fail("a kernel's PTX has no address size");
    const char* done = header->text.end();
    preamble_ = {text.begin(), done};
    read_line_tables(module, unit.lines);
    for (const PtxItem& item : std::span(header + 1, module.items.end())) {
      if (item.text.starts_with(".file") || item.name == ".debug_str") continue;
      if (item.kind == PtxItem::Kind::section)
        return fail("a kernel's PTX has the section {}", item.name);
      TRY(add_remarks({done, item.text.begin()}, item.kind == PtxItem::Kind::definition));
      done = item.text.end();
      if (item.kind == PtxItem::Kind::other) {
        add_item(Kind::variable, variable_name(item.text), item.text);
      } else {
        add_item(item.kind == PtxItem::Kind::prototype ? Kind::declaration : Kind::function,
                 item.name, item.text);
      }
    }
    // What follows the last function, around the tables.
    const std::string_view rest(done, text.end());
    if (!module.functions.empty() && (ending_.empty() || contains(rest, ".debug_str")))
      ending_ = rest;
    if (module.functions.empty() && text.size() > without_functions_.size())
      without_functions_ = text;
    return {};
  }

  JoinedPtx join() {
    JoinedPtx joined;
    for (const auto& key : conflicts_) joined.conflicts.push_back(items_.at(key).units);
    for (const Kind kind : {Kind::declaration, Kind::variable, Kind::function}) {
      if (auto users = order_library_names(kind); !users.empty())
        joined.conflicts.push_back(std::move(users));
    }
    if (!joined.conflicts.empty()) return joined;
    const auto functions = in_order(Kind::function);
    if (functions.empty()) return {std::string(without_functions_), {}};

    std::string& text = joined.text = fmt::format("{}\n\n", preamble_);
    if (first_remark_leads_) text += remark_of(functions.front());
    for (const std::string_view name : in_order(Kind::declaration))
      text.append(item(Kind::declaration, name).text).push_back('\n');
    for (const std::string_view name : in_order(Kind::variable)) write_variable(name, text);
    text += '\n';
    PtxNumbers numbers;
    for (const std::string_view name : functions) {
      if (name != functions.front()) text += '\n';
      if (name != functions.front() || !first_remark_leads_) text += remark_of(name);
      const Item& function = item(Kind::function, name);
      numbers.append_function(function.text, units_[function.units.front()].lines, text);
    }
    write_ending(numbers, text);
    return joined;
  }

 private:
  using Key = std::pair<Kind, std::string_view>;

  Item& item(Kind kind, std::string_view name) { return items_.at({kind, name}); }

  static void read_line_tables(const PtxModule& module, LineTables& tables) {
    for (const PtxItem& item : module.items) {
      if (item.text.starts_with(".file")) {
        const std::string_view rest = trim(item.text.substr(5));
        const std::size_t end = std::min(rest.find(' '), rest.size());
        tables.files[rest.substr(0, end)] = rest.substr(end);
      }
      if (item.name != ".debug_str") continue;
      const std::string_view rows = item.content.substr(0, item.content.rfind('\n') + 1);
      for (std::size_t at = rows.find(string_label); at != std::string_view::npos;) {
        const std::size_t next = rows.find(string_label, at + 1);
        std::string_view entry = rows.substr(at, next - at).substr(string_label.size());
        const std::string_view label = take_line(entry);
        if (entry.ends_with("\n\n")) entry.remove_suffix(1);  // The section's own last line.
        tables.strings[label.substr(0, label.find(':'))] = entry;
        at = next;
      }
    }
  }

  // The comments between two items.
  Result<> add_remarks(std::string_view gap, bool before_function) {
    while (!gap.empty()) {
      const std::string_view line = take_line(gap);
      if (starts_with_one_of(line, {"\t// .globl\t", "\t// .weak\t"})) {
        units_.back().linkage_remarks[line.substr(line.rfind('\t') + 1)] = line;
        first_remark_leads_ |= !before_function || !gap.empty();
      } else if (line.starts_with("// ") && line.ends_with(demoted_remark)) {
        add_item(Kind::variable, line.substr(3, line.size() - 3 - demoted_remark.size()), line);
      } else if (!trim(line).empty()) {
        return fail("a kernel's PTX has an unknown comment");
      }
    }
    return {};
  }

  [[nodiscard]] std::string numbered_alone(std::string_view function, std::size_t unit) const {
    PtxNumbers numbers;
    std::string text;
    numbers.append_function(function, units_[unit].lines, text);
    return text + numbers.file_directives() + numbers.string_rows();
  }

  void add_item(Kind kind, std::string_view name, std::string_view text) {
    const std::size_t unit = units_.size() - 1;
    const auto [at, is_new] = items_.try_emplace({kind, name});
    Item& known = at->second;
    known.units.push_back(unit);
    units_.back().order.emplace_back(kind, name);
    if (is_new) {
      known.text = text;
      known.arrival = items_.size();
    } else if (kind == Kind::function
                   ? numbered_alone(known.text, known.units.front()) != numbered_alone(text, unit)
                   : known.text != text &&
                         !(kind == Kind::variable && take_larger_alignment(known.text, text))) {
      conflicts_.insert(at->first);
    }
  }

  // The math library's names have an order of their own, which decides places in a constant bank.
  // If no unit shows it whole, this gives small ones that together would.
  std::vector<std::size_t> order_library_names(Kind kind) {
    std::vector<std::size_t> users;
    std::map<std::size_t, std::size_t> names_by_unit;
    for (const auto& [key, item] : items_) {
      if (key.first != kind || !key.second.starts_with("__") || places_.contains(key.second))
        continue;
      users.push_back(*std::min_element(
          item.units.begin(), item.units.end(),
          [&](auto left, auto right) { return units_[left].size < units_[right].size; }));
      for (const std::size_t unit : item.units) ++names_by_unit[unit];
    }
    for (const auto& [unit, names] : names_by_unit) {
      if (names < users.size()) continue;
      std::size_t arrival = items_.size();
      for (const Key& key : units_[unit].order) {
        if (key.first == kind && key.second.starts_with("__")) items_.at(key).arrival = ++arrival;
      }
      return {};
    }
    return users;
  }

  [[nodiscard]] std::vector<std::string_view> in_order(Kind kind) const {
    std::map<std::pair<std::size_t, std::size_t>, std::string_view> sorted;
    for (const auto& [key, item] : items_) {
      if (key.first != kind) continue;
      const auto place = places_.find(key.second);
      sorted[{place == places_.end() ? SIZE_MAX : place->second, item.arrival}] = key.second;
    }
    std::vector<std::string_view> names;
    names.reserve(sorted.size());
    for (const auto& [place, name] : sorted) names.push_back(name);
    return names;
  }

  std::string remark_of(std::string_view function) {
    const auto& remarks = units_[item(Kind::function, function).units.front()].linkage_remarks;
    const auto found = remarks.find(function);
    return found == remarks.end() ? "" : fmt::format("{}\n", found->second);
  }

  // After those whose addresses it starts with.
  void write_variable(std::string_view name, std::string& text) {
    const auto found = items_.find({Kind::variable, name});
    if (found == items_.end() || std::exchange(found->second.is_written, true)) return;
    const std::string_view own = found->second.text;
    for (std::size_t at = own.find('='); at < own.size();) {
      const std::size_t end = ptx_name_characters.skip(own, at);
      if (end > at && !is_digit(own[at])) write_variable(own.substr(at, end - at), text);
      at = end + 1;
    }
    text.append(own).push_back('\n');
  }

  void write_ending(const PtxNumbers& numbers, std::string& text) const {
    bool has_files = false;
    bool in_strings = false;
    for (std::string_view rest = ending_; !rest.empty();) {
      const std::string_view line = take_line(rest);
      if (line.starts_with("\t.file")) {
        if (!std::exchange(has_files, true)) text += numbers.file_directives();
        continue;
      }
      in_strings = in_strings && line != "\t}";
      if (!in_strings || line.empty()) text.append(line).push_back('\n');
      if (line == "\t{") text += numbers.string_rows();
      in_strings = in_strings || line == "\t{";
    }
    if (!has_files) text += numbers.file_directives();
  }

  const std::map<std::string, std::size_t, std::less<>>& places_;
  std::vector<Unit> units_;
  std::map<Key, Item> items_;
  std::set<Key> conflicts_;
  std::string_view preamble_;
  std::string_view ending_;
  std::string_view without_functions_;
  bool first_remark_leads_ = false;  // It comes even before the declarations.
};

}  // namespace

Result<JoinedPtx> join_ptx(const Words& units,
                           const std::map<std::string, std::size_t, std::less<>>& places) {
  Joiner joiner(places);
  for (const std::string& unit : units) TRY(joiner.add(unit));
  return joiner.join();
}

}  // namespace cukiln
