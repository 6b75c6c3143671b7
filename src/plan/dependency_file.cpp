#include "plan/dependency_file.hpp"

#include <set>

#include "base/file.hpp"
#include "formats/preprocessed.hpp"

namespace cukiln {
namespace {

std::string rule_target(const NvccArguments& arguments, std::string_view source) {
  std::string target = arguments.value("dependency-target-name");
  if (target.empty() && !arguments.only_lists_dependencies())
    target = arguments.value("output-file");
  if (target.empty())
    target = fmt::format("{}.o", base_name(source).substr(0, base_name(source).rfind('.')));
  const std::string folder = arguments.value("output-directory");
  return folder.empty() ? target : folder + "/" + target;
}

}  // namespace

Result<std::string> make_dependency_file(const Words& preprocessed_texts,
                                         const NvccArguments& arguments) {
  const Words sources = arguments.inputs();
  if (sources.size() != 1)
    return decline(because::command, "dependency files for several inputs are left to nvcc");
  const bool with_system = !arguments.has("generate-nonsystem-dependencies-with-compile") &&
                           !arguments.has("generate-nonsystem-dependencies");
  Words files{sources.front()};
  std::set<std::string_view> seen{sources.front()};
  for (const std::string_view text : preprocessed_texts) {
    for (LineWalker lines(text); lines.next();) {
      const auto& marker = lines.marker();
      if (marker && marker->enters() && !marker->file.starts_with('<') &&
          (with_system || !marker->is_system()) && seen.insert(marker->file).second) {
        files.emplace_back(marker->file);
      }
    }
  }
  for (std::string& file : files) {
    if (contains(file, "\\")) return fail("a dependency's name has a backslash or a quote");
    file = replace_all(file, " ", "\\ ");
  }
  std::string rule =
      fmt::format("{} : {}\n", rule_target(arguments, sources.front()), join(files, " \\\n    "));
  if (arguments.has("generate-dependency-targets")) {
    for (std::size_t i = 1; i < files.size(); ++i) rule += fmt::format("\n{}:\n", files[i]);
  }
  return rule;
}

Result<> write_dependency_file(const NvccArguments& arguments, const Stage& stage) {
  Words texts;
  for (const std::string& input : stage.inputs) texts.push_back(TRY(read_file(input)));
  return write_file(stage.outputs.front(), TRY(make_dependency_file(texts, arguments)));
}

}  // namespace cukiln
