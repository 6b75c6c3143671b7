#include "debug/shrink/shrink.hpp"

#include "debug/shrink/dwarf_pruning.hpp"
#include "debug/shrink/stack_estimate.hpp"
#include "debug/shrink/trimmed_function.hpp"
#include "formats/mangled_name.hpp"
#include "formats/ptx_instruction.hpp"

namespace cukiln {
namespace {

// In the order of what a function keeps.
enum class Standing : std::uint8_t {
  dropped,
  hidden,  // Only plumbing calls it. It has no line information, and shares equal bodies.
  named,
};

class Shrinker {
 public:
  Shrinker(const PtxModule& module, const FileRoles& roles, const Linkage& linkage)
      : module_(module),
        linkage_(linkage),
        survey_(survey_functions(module, roles, linkage)),
        standings_(module.functions.size()),
        is_pointed_to_(module.functions.size()),
        new_names_(module.functions.size()),
        texts_(module.functions.size()) {}

  Result<ShrunkPtx> run() {
    find_standings();
    rewrite_plumbing();
    const auto sections = TRY(prune_dwarf(module_, debug_fates()));
    ShrunkPtx result{write(sections), module_.functions.size()};
    std::vector<std::uint32_t> kept;
    for (const std::uint32_t index : survey_.callees_first) {
      if (standings_[index] != Standing::dropped) kept.push_back(index);
      result.functions_after +=
          standings_[index] == Standing::named || !texts_[index].empty() ? 1 : 0;
    }
    result.stack_estimate = estimate_unsized_stack(module_, survey_, kept, is_pointed_to_);
    return result;
  }

 private:
  void reach(std::uint32_t index, Standing at_least) {
    const SurveyedFunction& function = survey_.functions[index];
    if (!function.is_trimmed() || function.leads_out_of_plumbing || function.is_recursive)
      at_least = Standing::named;
    if (standings_[index] == Standing::dropped) waiting_.push_back(index);
    standings_[index] = std::max(standings_[index], at_least);
  }

  void point_to(std::uint32_t index) {
    is_pointed_to_[index] = true;
    reach(index, Standing::named);
  }

  void find_standings() {
    for (const PtxItem& item : module_.items) {
      if (item.kind != PtxItem::Kind::other || item.text.starts_with(".file")) continue;
      for_each_ptx_name(item.text, [&](std::string_view name) {
        if (const auto index = survey_.find(name)) point_to(*index);
      });
    }
    for (std::uint32_t index = 0; index < standings_.size(); ++index) {
      const PtxFunction& function = module_.functions[index];
      const bool is_exported =
          linkage_.is_relocatable && function.is_weak &&
          (linkage_.has_explicit_instantiations || !is_template_instance(function.name));
      if (function.is_kernel || function.is_visible || is_exported ||
          survey_.functions[index].role == FileRole::own)
        reach(index, Standing::named);
    }
    while (!waiting_.empty()) {
      const SurveyedFunction& function = survey_.functions[waiting_.back()];
      waiting_.pop_back();
      for (const std::uint32_t other : function.addresses_taken) point_to(other);
      for (const std::uint32_t callee : function.callees)
        reach(callee, function.role == FileRole::plumbing && function.is_trimmed()
                          ? Standing::hidden
                          : Standing::named);
    }
  }

  // Each file kept its own body of what was always inlined, even if another has the same name.
  [[nodiscard]] bool must_be_private(std::uint32_t index) const {
    const PtxFunction& function = module_.functions[index];
    return linkage_.is_relocatable && function.is_weak && !function.is_kernel &&
           !is_pointed_to_[index] &&
           !(linkage_.has_explicit_instantiations && is_template_instance(function.name)) &&
           has_function(linkage_.always_inlined, function.name) &&
           !has_function(linkage_.declared_weak, function.name);
  }

  void rewrite_plumbing() {
    const Renaming rename = [&](std::string_view name) -> std::string_view {
      const auto index = survey_.find(name);
      return index && !new_names_[*index].empty() ? new_names_[*index] : name;
    };
    std::unordered_map<std::string, std::uint32_t, NameHash> first_with_body;
    for (const std::uint32_t index : survey_.callees_first) {
      if (standings_[index] != Standing::hidden) continue;
      const PtxFunction& function = module_.functions[index];
      const NamelessFunction nameless = write_nameless(function, survey_.functions[index], rename);
      const auto [first, is_new] =
          first_with_body.emplace(nameless.head + nameless.likeness, index);
      if (!is_new) {
        new_names_[index] = new_names_[first->second];
        continue;
      }
      new_names_[index] = fmt::format("cukiln_plumbing_{}", first_with_body.size());
      const std::string head = replace_all(nameless.head, nameless_mark, new_names_[index]);
      prototypes_ += head + ";\n";
      texts_[index] = head + replace_all(nameless.body, nameless_mark, new_names_[index]);
    }
    for (std::uint32_t index = 0; index < standings_.size(); ++index) {
      if (standings_[index] == Standing::named && survey_.functions[index].is_trimmed())
        texts_[index] = write_trimmed(module_.functions[index], survey_.functions[index], rename);
    }
  }

  [[nodiscard]] std::function<DebugFate(std::string_view)> debug_fates() const {
    std::unordered_map<std::string_view, DebugFate, NameHash> fates;
    for (std::uint32_t index = 0; index < standings_.size(); ++index) {
      const bool is_named = standings_[index] == Standing::named;
      if (is_named && !survey_.functions[index].is_trimmed()) continue;
      for (const PtxStatement& statement : module_.functions[index].body) {
        if (statement.kind == PtxStatement::Kind::label && is_function_label(statement.text))
          fates[statement.text] = is_named ? DebugFate::frame_only : DebugFate::gone;
        // NVVM moves a shared variable into the only function that uses it.
        if (statement.kind == PtxStatement::Kind::directive &&
            starts_with_one_of(statement.text, {".shared", ".global", ".const"}))
          for_each_ptx_name(statement.text,
                            [&](std::string_view name) { fates[name] = DebugFate::gone; });
      }
    }
    return [fates = std::move(fates)](std::string_view symbol) {
      const auto found = fates.find(symbol);
      return found == fates.end() ? DebugFate::whole : found->second;
    };
  }

  std::string write(const std::map<std::string_view, std::string>& sections) {
    std::string text(module_.text.data(), module_.items.front().text.data());
    std::uint32_t next_function = 0;
    for (const PtxItem& item : module_.items) {
      std::string_view part = item.text;
      if (item.kind == PtxItem::Kind::definition) {
        text += std::exchange(prototypes_, "");
        const std::uint32_t index = next_function++;
        if (standings_[index] != Standing::named || !texts_[index].empty()) part = texts_[index];
      } else if (item.kind == PtxItem::Kind::prototype) {
        const auto index = survey_.find(item.name);
        if (index && standings_[*index] != Standing::named) continue;
      } else if (const auto found = sections.find(item.name); found != sections.end()) {
        if (found->second.empty()) continue;
        text.append(fmt::format("\t.section\t{}\n\t{{\n", item.name)).append(found->second);
        part = "\t}";
      }
      if (part.starts_with(".weak")) {
        const auto index = survey_.find(item.name);
        if (index && must_be_private(*index)) part = trim(part.substr(5));
      }
      if (!part.empty()) text.append(part).push_back('\n');
    }
    return text;
  }

  const PtxModule& module_;
  const Linkage& linkage_;
  const Survey survey_;
  std::vector<Standing> standings_;
  std::vector<bool> is_pointed_to_;
  std::vector<std::uint32_t> waiting_;
  Words new_names_;
  Words texts_;  // Of the functions that change.
  std::string prototypes_;
};

}  // namespace

Result<ShrunkPtx> shrink_ptx(std::string_view ptx, const FileRoles& roles, const Linkage& linkage) {
  const PtxModule module = TRY(read_ptx_module(ptx));
  TRY(check_calls_can_stay(module));
  return Shrinker(module, roles, linkage).run();
}

}  // namespace cukiln
