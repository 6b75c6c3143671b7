#include "formats/ptx_layout.hpp"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "base/text.hpp"

namespace cukiln {

PtxLayout PtxLayout::read(std::string_view ptx) {
  PtxLayout layout;
  KeyBuilder order("layout of PTX");
  Words variables;
  Words functions;
  Words local_stems;
  std::size_t code_start = ptx.size();
  for (std::string_view rest = ptx; !rest.empty();) {
    std::string_view line = take_line(rest);
    if (starts_with_one_of(line, {".visible ", ".weak "})) line.remove_prefix(line.find(' ') + 1);
    const std::size_t mangled = line.find(" _Z");
    if (line == "{") {
      code_start = std::min(code_start, ptx.size() - rest.size());
    } else if (line.starts_with(".entry ")) {
      const std::string& name =
          layout.kernels.emplace_back(split(line.substr(line.find(' ') + 1), '(').front());
      local_stems.push_back(name.starts_with("_Z") ? fmt::format("_ZZ{}E", name.substr(2))
                                                   : fmt::format("_ZZ{}{}E", name.size(), name));
    } else if (line.starts_with(".func ") && mangled != std::string_view::npos) {
      order.add(functions.emplace_back(split(line.substr(mangled + 1), '(').front()));
    } else if (starts_with_one_of(line, {".global ", ".const ", ".shared "}) &&
               !contains(line, " $str")) {
      variables.push_back(split(trim(line.substr(0, line.find_first_of("[=;"))), ' ').back());
      order.add(line);
    } else if (line.starts_with("// ") && line.ends_with(" has been demoted")) {
      order.add(variables.emplace_back(split(line, ' ')[1]));
    }
  }
  layout.has_functions = !functions.empty();
  for (const std::string& name : variables) {
    const bool is_own =
        std::any_of(local_stems.begin(), local_stems.end(),
                    [&](const std::string& stem) { return name.starts_with(stem); });
    ++(is_own ? layout.kernels_own_variables : layout.other_variables);
    layout.has_variables_of_functions |= !is_own && starts_with_one_of(name, {"_ZZ", "__unnamed_"});
  }
  std::set<std::string, std::less<>> unused(variables.begin(), variables.end());
  unused.insert(functions.begin(), functions.end());
  for (std::string_view rest = ptx.substr(code_start); !rest.empty() && !unused.empty();) {
    const std::string_view line = take_line(rest);
    if (!line.starts_with('\t') || starts_with_one_of(line, {"\t.", "\t//"})) continue;
    for (const auto* at = line.begin(); (at = std::find(at, line.end(), '_')) != line.end();) {
      const auto* end =
          std::find_if_not(at, line.end(), [](char c) { return is_name_character(c) || c == '$'; });
      if (const auto found = unused.find(std::string_view(std::exchange(at, end), end));
          found != unused.end())
        order.add(unused.extract(found).value());
    }
  }
  layout.order = order.key();
  return layout;
}

}  // namespace cukiln
