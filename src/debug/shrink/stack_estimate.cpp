#include "debug/shrink/stack_estimate.hpp"

namespace cukiln {
namespace {

// Saved registers and spills, which only ptxas knows.
constexpr std::uint64_t bytes_for_each_call = 256;
constexpr std::uint64_t bytes_for_recursion = 8192;

std::uint64_t frame_size(const PtxFunction& function) {
  std::uint64_t size = bytes_for_each_call;
  for (const PtxStatement& statement : function.body) {
    const std::string_view text = statement.text;
    if (statement.kind != PtxStatement::Kind::directive || !text.starts_with(".local")) continue;
    const std::string_view count = text.substr(text.rfind('[') + 1);
    size += parse_number<std::uint32_t>(count.substr(0, count.size() - 1)).value_or(0);
  }
  return size;
}

}  // namespace

std::uint64_t estimate_unsized_stack(const PtxModule& module, const Survey& survey,
                                     const std::vector<std::uint32_t>& kept,
                                     const std::vector<bool>& is_pointed_to) {
  std::vector<std::uint64_t> depths(survey.functions.size());
  std::vector<bool> leads_to_pointer_call(depths.size());
  std::uint64_t deepest = 0;
  std::uint64_t deepest_pointed_to = 0;
  bool is_unsized = false;
  for (const std::uint32_t index : kept) {
    const SurveyedFunction& function = survey.functions[index];
    leads_to_pointer_call[index] = function.calls_through_pointer;
    for (const std::uint32_t callee : function.callees) {
      is_unsized |= callee == index || depths[callee] == 0;  // It closes a cycle.
      depths[index] = std::max(depths[index], depths[callee]);
      if (leads_to_pointer_call[callee]) leads_to_pointer_call[index] = true;
    }
    depths[index] += frame_size(module.functions[index]);
    deepest = std::max(deepest, depths[index]);
    is_unsized |= function.calls_other_module;
    if (!is_pointed_to[index] || module.functions[index].is_kernel) continue;
    is_unsized |= leads_to_pointer_call[index];
    deepest_pointed_to = std::max(deepest_pointed_to, depths[index]);
  }
  return is_unsized
             ? std::max(smallest_stack_estimate, deepest + deepest_pointed_to + bytes_for_recursion)
             : 0;
}

}  // namespace cukiln
