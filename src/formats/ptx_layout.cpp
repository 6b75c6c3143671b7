#include "formats/ptx_layout.hpp"

#include <fmt/core.h>

#include <set>

#include "formats/ptx_instruction.hpp"

namespace cukiln {
namespace {

// It follows any result, and precedes any parameters, size or value.
std::string declared_name(std::string_view line) {
  if (const std::size_t result = line.find(") "); result != std::string_view::npos)
    line.remove_prefix(result + 2);
  return split(trim(line.substr(0, line.find_first_of("([=;"))), ' ').back();
}

void add_first_uses(std::string_view code, std::set<std::string, std::less<>> unused,
                    KeyBuilder& order) {
  while (!code.empty() && !unused.empty()) {
    const std::string_view line = take_line(code);
    if (!line.starts_with('\t') || starts_with_one_of(line, {"\t.", "\t//"})) continue;
    for_each_ptx_name(line, [&](std::string_view name) {
      if (const auto found = unused.find(name); found != unused.end())
        order.add(unused.extract(found).value());
    });
  }
}

bool is_local_to(const std::string& variable, const std::string& kernel) {
  return variable.starts_with(kernel.starts_with("_Z")
                                  ? fmt::format("_ZZ{}E", kernel.substr(2))
                                  : fmt::format("_ZZ{}{}E", kernel.size(), kernel));
}

}  // namespace

PtxLayout PtxLayout::read(std::string_view ptx) {
  PtxLayout layout;
  KeyBuilder order("layout of PTX");
  Words variables;
  Words others;
  std::array<unsigned, 2> externals{};
  for (std::string_view rest = ptx; !rest.empty();) {
    std::string_view line = take_line(rest);
    if (starts_with_one_of(line, {".visible ", ".weak "})) line.remove_prefix(line.find(' ') + 1);
    if (line.starts_with(".entry ")) {
      layout.kernels.push_back(declared_name(line));
    } else if (line.starts_with(".extern ")) {
      layout.has_more_in_order |= ++externals.at(line.starts_with(".extern .func") ? 1 : 0) > 1;
      order.add(others.emplace_back(declared_name(line)));
      if (line.starts_with(".extern .shared ") && !contains(line, " .align 16 "))
        layout.over_aligned.push_back(others.back());
    } else if (line.starts_with(".func ") && !contains(line, " __internal_")) {
      layout.has_more_in_order = true;
      order.add(others.emplace_back(declared_name(line)));
    } else if (starts_with_one_of(line, {".global ", ".const ", ".shared "})) {
      // Only its text tells one that has no name from another.
      const std::string& name = variables.emplace_back(declared_name(line));
      order.add(name.starts_with("__unnamed_") ? line : std::string_view(name));
    } else if (line.starts_with("// ") && line.ends_with(" has been demoted")) {
      order.add(variables.emplace_back(split(line, ' ')[1]));
    }
  }
  for (const std::string& name : variables) {
    const bool is_own =
        std::any_of(layout.kernels.begin(), layout.kernels.end(),
                    [&](const std::string& kernel) { return is_local_to(name, kernel); });
    ++(is_own ? layout.kernels_own_variables : layout.other_variables);
    layout.has_statics_of_functions |= !is_own && starts_with_one_of(name, {"_ZZ", "__unnamed_"});
    layout.has_more_in_order |= name.starts_with("$str");
    layout.math_tables += name.starts_with("__cudart_") ? 1 : 0;
  }
  others.insert(others.end(), variables.begin(), variables.end());
  add_first_uses(ptx, {others.begin(), others.end()}, order);
  layout.order = order.key();
  return layout;
}

}  // namespace cukiln
