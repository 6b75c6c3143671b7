#include "debug/shrink/trimmed_function.hpp"

#include "formats/ptx_instruction.hpp"

namespace cukiln {
namespace {

using StatementKind = PtxStatement::Kind;
using Names = std::unordered_map<std::string_view, std::string, NameHash>;

void append_renamed(std::string_view text, const Renaming& rename, std::string& result) {
  const char* copied = text.data();
  for_each_ptx_name(text, [&](std::string_view name) {
    // A statement's first word is its operation.
    if (name.starts_with('%') || name.data() == text.data()) return;
    result.append(copied, name.data()).append(rename(name));
    copied = name.data() + name.size();
  });
  result.append(copied, text.data() + text.size());
}

// Numbered in the order of their first use. Some $L__tmp labels are among them.
Names branch_targets(const PtxFunction& function) {
  Names targets;
  PtxInstruction instruction;
  for (const PtxStatement& statement : function.body) {
    if (statement.kind != StatementKind::instruction ||
        !starts_with_one_of(statement.text, {"bra", "@"}))
      continue;
    instruction.read(statement.text);
    if (instruction.operation() == "bra")
      targets.emplace(instruction.operands.front(), fmt::format("$L__target{}", targets.size()));
  }
  return targets;
}

void append_statement(const PtxStatement& statement, const Renaming& rename, std::string& text) {
  if (statement.kind == StatementKind::label) {
    text.append(rename(statement.text)).append(":\n");
    return;
  }
  text += '\t';
  if (statement.kind == StatementKind::instruction || statement.kind == StatementKind::directive) {
    append_renamed(statement.text, rename, text);
    text += ';';
  } else {
    text += statement.text;
  }
  text += '\n';
}

}  // namespace

std::string write_trimmed(const PtxFunction& function, const SurveyedFunction& surveyed,
                          const Renaming& rename) {
  std::string text = fmt::format("{}\n{{\n", function.head);
  for (std::size_t index = 0; index < function.body.size(); ++index) {
    if (surveyed.keeps[index]) append_statement(function.body[index], rename, text);
  }
  return text + "}";
}

NamelessFunction write_nameless(const PtxFunction& function, const SurveyedFunction& surveyed,
                                const Renaming& rename) {
  const Names targets = branch_targets(function);
  Names own = targets;
  own[function.name] = nameless_mark;
  own[surveyed.frame_name] = fmt::format("{}_frame", nameless_mark);
  for (std::size_t i = 0; i < function.parameters.size(); ++i)
    own[function.parameters[i]] = fmt::format("{}_param_{}", nameless_mark, i);
  bool uses_frame = false;
  const Renaming rename_all = [&](std::string_view name) -> std::string_view {
    uses_frame |= name == surveyed.frame_name;
    const auto found = own.find(name);
    return found == own.end() ? rename(name) : found->second;
  };

  NamelessFunction result;
  append_renamed(function.head.substr(std::min(function.head.find(".func"), function.head.size())),
                 rename_all, result.head);
  std::string frame;
  for (std::size_t index = 0; index < function.body.size(); ++index) {
    const PtxStatement& statement = function.body[index];
    if (!surveyed.keeps[index] || statement.kind == StatementKind::location ||
        (statement.kind == StatementKind::label && !targets.contains(statement.text))) {
      continue;
    }
    if (statement.kind == StatementKind::directive && statement.text.starts_with(".local")) {
      append_statement(statement, rename_all, frame);
      uses_frame = false;
      continue;
    }
    const std::size_t start = result.body.size();
    append_statement(statement, rename_all, result.body);
    // How many registers are declared makes no difference.
    const std::string_view written = std::string_view(result.body).substr(start);
    result.likeness +=
        statement.text.starts_with(".reg") ? written.substr(0, written.find('<')) : written;
  }
  if (!uses_frame) frame.clear();
  result.likeness += frame;
  result.body = fmt::format("\n{{\n{}{}}}", frame, result.body);
  return result;
}

}  // namespace cukiln
