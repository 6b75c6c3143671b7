#include "profile/nvcc/project_code.hpp"

#include <filesystem>

#include "base/file.hpp"
#include "base/vendor_folder.hpp"
#include "formats/preprocessed.hpp"
#include "prefix/first_definition.hpp"

namespace cukiln {
namespace {

// gcc spells a quoted include from its includer's folder, also if it then leaves that by "..".
bool lies_with(std::string_view source, std::string_view header, std::string_view working_folder) {
  const std::string_view folder = source.substr(0, source.rfind('/') + 1);
  if (!folder.empty() && header.starts_with(folder)) {
    header.remove_prefix(folder.size());
  } else if (header.starts_with('/')) {
    if (working_folder == "/" || !is_inside(header, working_folder)) return false;
    header.remove_prefix(working_folder.size());
  }
  const Words parts = split(header, '/');
  return !header.starts_with('<') && std::none_of(parts.begin(), parts.end(), is_vendor_folder);
}

Words parameter_names(Tokens list) {
  Words names;
  for (Tokens parameter : split_at_commas(list)) {
    parameter = {parameter.begin(), std::find(parameter.begin(), parameter.end(), "=")};
    if (has_token(parameter, {"...", "."})) break;
    const bool has_name = parameter.size() > 1 && parameter.back().kind == TokenKind::name &&
                          parameter[parameter.size() - 2] != "::";
    names.emplace_back(has_name ? parameter.back().text : "");
  }
  return names;
}

}  // namespace

std::string FileLine::text() const {
  return fmt::format("{}:{}", std::filesystem::path(file).lexically_normal().string(), line);
}

ProjectCode::ProjectCode(std::string_view preprocessed) {
  struct Open {
    bool is_own = true;
    std::vector<std::string_view> headers{};  // Itself, and those beneath it that have no includer.
  };
  const std::string working_folder = current_folder();
  std::vector<Open> open(1);
  for (LineWalker lines(preprocessed); lines.next();) {
    if (lines.depth() >= open.size()) {
      open.push_back({open.back().is_own && !lines.marker()->is_system() &&
                          base_name(lines.file()) != "cuda_runtime.h" &&
                          lies_with(lines.main_file(), lines.file(), working_folder),
                      {lines.file()}});
    } else if (lines.depth() + 1 < open.size()) {
      const Open left = std::move(open.back());
      open.pop_back();
      // Only the marker that returns is sure to have the line, which is the one after the #include.
      for (const std::string_view header : left.headers) {
        if (!open.back().is_own) {
          open.back().headers.push_back(header);
        } else {
          const bool is_written = lines.number() > 1 && !lines.file().starts_with('<');
          includers.try_emplace(
              header, is_written ? FileLine{lines.file(), lines.number() - 1} : FileLine{});
        }
      }
    } else if (open.back().is_own && !lines.marker()) {
      for (const Token& token : code_tokens(lines.text())) {
        tokens.push_back(token);
        places.push_back({lines.file(), lines.number()});
      }
    }
  }
}

std::vector<KernelDefinition> ProjectCode::kernels() const {
  std::vector<KernelDefinition> found;
  Words parameters;  // Of the declaration that is being read.
  for (std::size_t at = 0; at < tokens.size(); ++at) {
    if (is_one_of(tokens[at].text, {";", "{", "}"})) parameters.clear();
    if (const auto end = tokens[at] == "template" ? after_angles(tokens, at + 1) : std::nullopt) {
      parameters = parameter_names(Tokens(tokens).subspan(at + 2, *end - at - 3));
      at = *end - 1;
    }
    if (tokens[at] != "__attribute__" || token_at(tokens, at + 3) != "global") continue;
    std::optional<std::size_t> name;
    bool is_named = false;
    while (at < tokens.size() && tokens[at] != "{" && tokens[at] != ";") {
      is_named |= tokens[at] == "(";
      if (tokens[at] == "__attribute__") {
        at = after_group(tokens, at + 1);
      } else if (opens_group(tokens[at])) {
        at = after_group(tokens, at);
      } else {
        if (!is_named && tokens[at].kind == TokenKind::name) name = at;
        at = after_angles(tokens, at).value_or(at + 1);
      }
    }
    if (name && token_at(tokens, at) == "{")
      found.push_back({tokens[*name].text, parameters, places[*name], places[at]});
    parameters.clear();
  }
  return found;
}

std::string ProjectCode::leading_kernel() const {
  const auto declarations = read_declarations(tokens).value_or(std::vector<Declaration>{});
  const Declaration* first = find_first_definition(declarations).value_or(nullptr);
  if (first == nullptr || !has_attribute(first->tokens.first(first->name), "global")) return "";
  return fmt::format("{}::{}({})", join(first->scope, "::"), first->name_text(),
                     spell(first->parameters));
}

std::string source_line(std::string_view content, unsigned line) {
  content = without_byte_order_mark(content);
  for (; line > 1 && !content.empty(); --line) take_line(content);
  return std::string(trim(take_line(content)));
}

}  // namespace cukiln
