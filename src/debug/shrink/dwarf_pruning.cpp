#include "debug/shrink/dwarf_pruning.hpp"

#include <llvm/BinaryFormat/Dwarf.h>

#include <deque>

#include "debug/shrink/dwarf_entries.hpp"

namespace cukiln {
namespace {

using FateOf = std::function<DebugFate(std::string_view)>;
using Sections = std::map<std::string_view, SectionData>;

// Entries in these stand for themselves.
bool is_outer_scope(const DwarfEntry& entry) {
  return entry.tag == llvm::dwarf::DW_TAG_compile_unit ||
         entry.tag == llvm::dwarf::DW_TAG_namespace;
}

class Pruner {
 public:
  Pruner(Sections& sections, DwarfEntries entries)
      : sections_(sections),
        info_(sections.at(".debug_info")),
        entries_(std::move(entries)),
        kept_(entries_.list.size()),
        fates_(entries_.list.size()) {}

  Result<> mark(const FateOf& fate_of) {
    keep(0);
    std::vector<bool> is_root(kept_.size());
    for (std::uint32_t index = 1; index < kept_.size(); ++index) {
      const DwarfEntry& entry = entries_.list[index];
      const std::string_view symbol = first_symbol(entry);
      is_root[index] = entry.tag == llvm::dwarf::DW_TAG_subprogram
                           ? !symbol.empty()
                           : entry.tag == llvm::dwarf::DW_TAG_variable &&
                                 is_outer_scope(entries_.list[entry.parent]);
      if (!symbol.empty()) fates_[index] = fate_of(symbol);
      // What has an address in a function that changed cannot be kept for a reference's sake.
      if (!symbol.empty() && !is_root[index] && fates_[entry.parent] != DebugFate::whole)
        fates_[index] = DebugFate::gone;
      if (is_root[index] && fates_[index] != DebugFate::gone) keep(index);
    }
    while (!waiting_.empty()) {
      const std::uint32_t index = waiting_.back();
      waiting_.pop_back();
      const DwarfEntry& entry = entries_.list[index];
      if (fates_[index] == DebugFate::gone)
        return info_.fault(entry.begin, "an entry that stays refers to removed code");
      for (const DwarfReference& reference : entries_.references_of(entry)) keep(reference.target);
      // A type that is local to removed code moves up to the scope around that.
      if (index > 0 && fates_[entry.parent] != DebugFate::gone) keep(entry.parent);
      if (is_outer_scope(entry) || fates_[index] == DebugFate::frame_only) continue;
      for (std::uint32_t child = index + 1; child < entry.after_children;
           child = entries_.list[child].after_children) {
        if (!is_root[child] && fates_[child] != DebugFate::gone) keep(child);
      }
    }
    return {};
  }

  Result<std::map<std::string_view, std::string>> write() {
    std::vector<std::size_t> offsets(kept_.size());
    std::size_t size = dwarf_header_size;
    walk(
        [&](std::uint32_t index) { offsets[index] = std::exchange(size, size + length_of(index)); },
        [&] { ++size; });
    info_.set_number(0, 4, size - 4);
    for (const DwarfReference& reference : entries_.references)
      info_.set_number(reference.offset, 4, offsets[reference.target]);
    for (const auto& [name, data] : sections_) {
      if (name != ".debug_abbrev") texts_[name] = "";
    }
    for (std::uint32_t index = 0; index < kept_.size(); ++index) {
      if (!kept_[index]) continue;
      for (auto& field : info_.fields(entries_.list[index].begin, entries_.list[index].end))
        TRY(move_list(field));
    }
    std::string& text = texts_[".debug_info"];
    info_.write(0, dwarf_header_size, text);
    walk(
        [&](std::uint32_t index) {
          info_.write(entries_.list[index].begin, entries_.list[index].end, text);
        },
        [&] { text += ".b8 0\n"; });
    return std::move(texts_);
  }

 private:
  void keep(std::uint32_t index) {
    if (!kept_[index]) waiting_.push_back(index);
    kept_[index] = true;
  }

  [[nodiscard]] std::size_t length_of(std::uint32_t index) const {
    return entries_.list[index].end - entries_.list[index].begin;
  }

  std::string_view first_symbol(const DwarfEntry& entry) {
    for (const auto& field : info_.fields(entry.begin, entry.end)) {
      if (!field.symbol.empty()) return field.symbol;
    }
    return {};
  }

  void walk(const std::function<void(std::uint32_t)>& visit,
            const std::function<void()>& end_children) const {
    std::vector<std::uint32_t> ends;
    for (std::uint32_t index = 0; index <= kept_.size(); ++index) {
      for (; !ends.empty() && ends.back() == index; ends.pop_back()) end_children();
      if (index == kept_.size() || !kept_[index]) continue;
      visit(index);
      if (entries_.list[index].has_children) ends.push_back(entries_.list[index].after_children);
    }
  }

  // Copies the list of locations or ranges that a field points to, and points it to the copy.
  Result<> move_list(SectionData::Field& field) {
    const std::string_view name = field.symbol.substr(0, field.symbol.find('+'));
    if (name == ".debug_info" ||
        std::any_of(sections_.begin(), sections_.end(),
                    [&](const auto& section) { return section.second.has_label(name); }))
      return info_.fault(field.offset, "this offset would no longer hold");
    if (!is_one_of(name, {".debug_loc", ".debug_ranges"})) return {};
    const auto section = sections_.find(name);
    const auto begin = name == field.symbol
                           ? 0
                           : parse_number<std::uint32_t>(field.symbol.substr(name.size() + 1));
    if (section == sections_.end() || !begin)
      return info_.fault(field.offset, "this names no list");
    SectionData& data = section->second;
    std::size_t end = *begin;
    for (bool is_last = false; !is_last;) {
      const auto pair = data.fields(end, end + 16);
      if (pair.size() != 2 || pair[0].size != 8 || pair[1].size != 8)
        return data.fault(end, "a list needs two addresses here");
      is_last = pair[0].symbol.empty() && pair[1].symbol.empty() && data.number(end, 8) == 0 &&
                data.number(end + 8, 8) == 0;
      end += 16;
      if (!is_last && name == ".debug_loc") end += 2 + data.number(end, 2);
    }
    if (end > data.bytes().size()) return data.fault(*begin, "a list has no end");
    data.write(*begin, end, texts_[section->first]);
    std::size_t& written = list_sizes_[section->first];
    field.symbol = symbols_.emplace_back(written == 0 ? std::string(name)
                                                      : fmt::format("{}+{}", name, written));
    written += end - *begin;
    return {};
  }

  Sections& sections_;
  SectionData& info_;
  DwarfEntries entries_;
  std::vector<bool> kept_;
  std::vector<DebugFate> fates_;
  std::vector<std::uint32_t> waiting_;
  std::map<std::string_view, std::string> texts_;
  std::map<std::string_view, std::size_t> list_sizes_;
  std::deque<std::string> symbols_;
};

}  // namespace

Result<std::map<std::string_view, std::string>> prune_dwarf(const PtxModule& module,
                                                            const FateOf& fate_of) {
  Sections sections;
  std::map<std::string_view, std::string> texts;
  for (const PtxItem& item : module.items) {
    // Optional indexes, which gdb does not read.
    if (item.kind == PtxItem::Kind::section &&
        is_one_of(item.name, {".debug_pubnames", ".debug_pubtypes"})) {
      texts[item.name] = "";
      continue;
    }
    if (item.kind != PtxItem::Kind::section || trim(item.content).empty() ||
        is_one_of(item.name, {".debug_str", ".debug_macinfo"}))
      continue;
    if (!is_one_of(item.name, {".debug_info", ".debug_abbrev", ".debug_loc", ".debug_ranges"}) ||
        !sections.emplace(item.name, TRY(SectionData::read(module, item.content))).second) {
      return module.fault(item.text.data(), "this section is unknown, or comes twice");
    }
  }
  if (sections.empty()) return texts;
  if (!sections.contains(".debug_info") || !sections.contains(".debug_abbrev"))
    return sections.begin()->second.fault(0, "DWARF needs .debug_info and .debug_abbrev");
  Pruner pruner(sections,
                TRY(read_dwarf_entries(sections.at(".debug_info"), sections.at(".debug_abbrev"))));
  TRY(pruner.mark(fate_of));
  texts.merge(TRY(pruner.write()));
  return texts;
}

}  // namespace cukiln
