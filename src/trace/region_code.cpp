// A record is one 64-bit store. Each of its halves comes from a read of the clock, shifted, with
// three bits of the site added. Following both back gives a region's begin, its end and its number.
#include "trace/region_code.hpp"

#include <map>
#include <set>

#include "formats/short_name.hpp"
#include "trace/sass.hpp"

namespace cukiln {
namespace {

namespace layout = trace::layout;
using Code = std::vector<SassInstruction>;

struct Register {
  bool is_uniform;
  unsigned number;
};

std::optional<Register> register_in(std::string_view operand) {
  const bool is_uniform = operand.starts_with("UR");
  if (!is_uniform && !operand.starts_with('R')) return std::nullopt;
  const auto number = parse_number<unsigned>(operand.substr(is_uniform ? 2 : 1));
  return number ? std::optional(Register{is_uniform, *number}) : std::nullopt;
}

bool writes(const SassInstruction& instruction, Register wanted) {
  const auto& operands = instruction.operands;
  const std::string& opcode = instruction.opcode;
  // These name a predicate first, and then their result.
  const std::size_t place =
      !operands.empty() && operands[0].starts_with('P') &&
              is_one_of(instruction.family(), {"LOP3", "SHFL", "ATOM", "ATOMG"})
          ? 1
          : 0;
  const auto first = place < operands.size() ? register_in(operands[place]) : std::nullopt;
  const unsigned width =
      contains(opcode, ".128") ? 4
      : contains(opcode, ".64") || contains(opcode, ".WIDE") || is_one_of(opcode, {"CS2R", "CS2UR"})
          ? 2
          : 1;
  return first && first->is_uniform == wanted.is_uniform && wanted.number - first->number < width;
}

// The nearest instructions before `start`, on each path, that `stops` holds for.
template <class Test>
std::vector<std::size_t> nearest_before(const Code& code, std::size_t start, const Test& stops) {
  std::vector<std::size_t> found;
  std::vector<bool> seen(code.size());
  for (std::vector<std::size_t> waiting = code[start].predecessors; !waiting.empty();) {
    const std::size_t at = waiting.back();
    waiting.pop_back();
    if (seen[at]) continue;
    seen[at] = true;
    if (stops(code[at])) {
      found.push_back(at);
    } else {
      waiting.insert(waiting.end(), code[at].predecessors.begin(), code[at].predecessors.end());
    }
  }
  return found;
}

struct ClockUse {
  std::size_t read;
  std::uint32_t added = 0;
  bool is_shifted = false;
};

class ClockFinder {
 public:
  explicit ClockFinder(const Code& code) : code_(code) {}

  std::optional<ClockUse> find(std::size_t user, Register value) {
    if (--steps_left_ < 0) return std::nullopt;
    for (const std::size_t at :
         nearest_before(code_, user, [&](const auto& one) { return writes(one, value); })) {
      if (auto use = follow(at, value)) return use;
    }
    return std::nullopt;
  }

 private:
  std::optional<ClockUse> follow(std::size_t at, Register value) {
    const SassInstruction& writer = code_[at];
    const Words& operands = writer.operands;
    if (operands.back() == "SR_CLOCKLO") return ClockUse{at};
    if (writer.family() == "LDL") return follow_spill(at, value);
    std::string_view opcode = writer.opcode;
    if (opcode.starts_with('U')) opcode.remove_prefix(1);
    const bool shifts = starts_with_one_of(opcode, {"SHF.R", "LEA.HI"});
    if (!shifts && !starts_with_one_of(opcode, {"MOV", "IMAD.MOV", "IMAD.U32", "R2UR", "LOP3",
                                                "VIADD", "IADD", "SEL"}))
      return std::nullopt;
    std::optional<ClockUse> use;
    std::uint32_t added = 0;
    for (std::size_t i = 1; i < operands.size(); ++i) {
      const std::uint32_t constant = immediate_in(operands[i]).value_or(0);
      if ((constant & layout::payload_mask) == 0) added += constant;
      if (const auto source = register_in(operands[i]); source && !use) use = find(at, *source);
    }
    if (use) use = {use->read, use->added + added, use->is_shifted || shifts};
    return use;
  }

  std::optional<ClockUse> follow_spill(std::size_t load, Register value) {
    const Words& loaded = code_[load].operands;
    const auto first = register_in(loaded.front());
    for (const std::size_t at : nearest_before(code_, load, [&](const auto& one) {
           return one.family() == "STL" && one.operands.size() == 2 &&
                  one.operands[0] == loaded.back();
         })) {
      const auto stored = register_in(code_[at].operands[1]);
      if (first && stored) return find(at, {false, stored->number + value.number - first->number});
    }
    return std::nullopt;
  }

  const Code& code_;
  int steps_left_ = 24;
};

// The instructions on the ways from one read of the clock to the other.
std::vector<std::size_t> code_between(const Code& code, std::size_t begin, std::size_t end) {
  const auto reach = [&](std::size_t from, auto SassInstruction::*neighbours) {
    std::vector<bool> seen(code.size());
    for (std::vector<std::size_t> waiting = code[from].*neighbours; !waiting.empty();) {
      const std::size_t at = waiting.back();
      waiting.pop_back();
      if (at == begin || at == end || seen[at]) continue;
      seen[at] = true;
      waiting.insert(waiting.end(), (code[at].*neighbours).begin(), (code[at].*neighbours).end());
    }
    return seen;
  };
  const std::vector<bool> after = reach(begin, &SassInstruction::successors);
  const std::vector<bool> before = reach(end, &SassInstruction::predecessors);
  std::vector<std::size_t> inside;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (after[i] && before[i]) inside.push_back(i);
  }
  return inside;
}

// By site, each copy that unrolling or inlining has made.
std::map<std::uint32_t, std::set<std::pair<std::size_t, std::size_t>>> find_sites(
    const Code& code) {
  std::map<std::uint32_t, std::set<std::pair<std::size_t, std::size_t>>> sites;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const SassInstruction& store = code[at];
    if (!store.opcode.starts_with("STG.E.64") || store.operands.empty()) continue;
    const auto data = register_in(store.operands.back());
    const auto begin = data ? ClockFinder(code).find(at, *data) : std::nullopt;
    const auto end = begin ? ClockFinder(code).find(at, {false, data->number + 1}) : std::nullopt;
    if (!end || !begin->is_shifted || !end->is_shifted || begin->read == end->read) continue;
    const std::uint32_t site = layout::site_of(std::uint64_t{end->added} << 32U | begin->added);
    if (site != layout::begun_site && site <= layout::last_named_site)
      sites[site].emplace(begin->read, end->read);
  }
  return sites;
}

// A name is followed by a marker. Where it starts, and whether this function uses it at which site,
// is told by its tag, which the function has as a constant.
std::map<std::uint32_t, std::string> site_names(std::string_view cubin, const Code& code) {
  constexpr std::string_view marker{"\0cukiln site", 12};
  std::set<std::uint32_t> constants;
  for (const SassInstruction& instruction : code) {
    for (const std::string& operand : instruction.operands)
      constants.insert(immediate_in(operand).value_or(0));
  }
  std::map<std::uint32_t, std::string> names;
  const auto look_for = [&](const std::string& name, std::uint32_t tag) {
    for (std::uint32_t site = 1; site <= layout::last_named_site; ++site) {
      if (constants.contains(layout::tag_at(site, tag))) names[site] = name;
    }
  };
  for (auto at = cubin.find(marker); at != std::string_view::npos;
       at = cubin.find(marker, at + 1)) {
    for (std::size_t size = 1;
         size <= std::min<std::size_t>(at, layout::Name::longest) && cubin[at - size] != 0;
         ++size) {
      const std::string name(cubin.substr(at - size, size));
      for (const auto kind : {trace::Kind::span, trace::Kind::asynchronous}) {
        for (const bool has_value : {false, true})
          look_for(name, layout::tag_of(name.c_str(), kind, has_value));
      }
    }
  }
  return names;
}

const char* memory_operation(std::string_view family) {
  if (is_one_of(family, {"LDG", "LD"})) return "global_loads";
  if (is_one_of(family, {"STG", "ST"})) return "global_stores";
  if (is_one_of(family, {"LDS", "LDSM"})) return "shared_loads";
  if (is_one_of(family, {"STS", "STSM"})) return "shared_stores";
  if (is_one_of(family, {"LDGSTS", "UTMALDG", "UTMASTG", "UTMAREDG", "UBLKCP"}))
    return "asynchronous_copies";
  if (is_one_of(family, {"ATOM", "ATOMG", "ATOMS", "RED", "REDG"})) return "atomics";
  if (family == "LDL") return "local_loads";
  return family == "STL" ? "local_stores" : nullptr;
}

void add_instruction_mix(Json& json, const Code& code, const std::vector<std::size_t>& inside) {
  std::map<std::string_view, std::size_t> counts;
  for (const std::size_t at : inside) ++counts[code[at].family()];
  std::vector<std::pair<std::string_view, std::size_t>> ranked(counts.begin(), counts.end());
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& left, const auto& right) { return left.second > right.second; });
  json["instructions"] = inside.size();
  for (const char* key : {"opcodes", "memory"}) json[key] = Json::object();
  for (const auto& [family, count] : ranked) {
    json["opcodes"][std::string(family)] = count;
    if (const char* operation = memory_operation(family))
      json["memory"][operation] = json["memory"].value(operation, std::size_t{0}) + count;
  }
}

}  // namespace

Json region_code(std::string_view cubin, std::string_view listing,
                 const std::vector<trace::Region>& regions) {
  Json all = Json::array();
  for (const SassFunction& function : read_sass(listing)) {
    const auto sites = find_sites(function.code);
    if (sites.empty()) continue;
    auto names = site_names(cubin, function.code);
    for (const trace::Region& region : regions) {
      if (region.kind == trace::Kind::span && region.number != trace::none)
        names.try_emplace(region.number + 1, region.name);
    }
    for (const auto& [site, copies] : sites) {
      std::vector<std::size_t> largest;
      for (const auto& [begin, end] : copies) {
        auto inside = code_between(function.code, begin, end);
        if (inside.size() > largest.size()) largest = std::move(inside);
      }
      Json json{{"function", full_name(function.name)},
                {"region", names.contains(site) ? names[site] : std::to_string(site - 1)},
                {"copies", copies.size()}};
      add_instruction_mix(json, function.code, largest);
      all.push_back(std::move(json));
    }
  }
  return all;
}

}  // namespace cukiln
