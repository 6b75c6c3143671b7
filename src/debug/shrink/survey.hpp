// Each function of a module: whether it is plumbing, and what it refers to once that is trimmed.
#pragma once

#include <unordered_map>

#include "debug/file_roles.hpp"
#include "debug/inlining.hpp"
#include "debug/shrink/effects.hpp"

namespace cukiln {

struct SurveyedFunction {
  FileRole role = FileRole::own;  // Plumbing also by what it does.
  PtxLocation definition;
  Effects effects;
  // By statement, for plumbing that is understood. Empty: it stays as it is.
  std::vector<bool> keeps;
  std::string_view frame_name;
  std::vector<std::uint32_t> callees;
  std::vector<std::uint32_t> addresses_taken;
  bool calls_through_pointer = false;
  bool calls_other_module = false;  // Or may, through a pointer.
  bool leads_out_of_plumbing = false;
  bool is_recursive = false;  // Set for one function of each cycle.

  [[nodiscard]] bool is_trimmed() const { return !keeps.empty(); }
};

struct NameHash {
  std::size_t operator()(std::string_view name) const { return digest_of(name).halves[0]; }
};

struct Survey {
  std::vector<SurveyedFunction> functions;
  std::vector<std::uint32_t> callees_first;
  std::unordered_map<std::string_view, std::uint32_t, NameHash> by_name;

  [[nodiscard]] std::optional<std::uint32_t> find(std::string_view name) const {
    const auto found = by_name.find(name);
    return found == by_name.end() ? std::nullopt : std::optional(found->second);
  }
};

// In relocatable code, the linker may take a weak function from another module.
Survey survey_functions(const PtxModule& module, const FileRoles& roles, const Linkage& linkage);

}  // namespace cukiln
