#include "debug/calls/function_steps.hpp"

#include "formats/ptx_instruction.hpp"

namespace cukiln {
namespace {

constexpr CodePointer unknown_pointer{CodePointer::Kind::unknown};

bool is_worth_showing(const PtxInstruction& instruction, bool in_assembly) {
  const std::string_view name = instruction.operation();
  if (is_one_of(name, {"bra", "brx", "ret", "mov", "setp", "selp", "cvta"})) return false;
  if (in_assembly || name == "fma") return true;
  return !is_ptx_arithmetic(instruction) && !is_one_of(name, {"ld", "st"});
}

// Follows 64-bit values through registers, and through the frame where nothing can come between.
class Pointers {
 public:
  Pointers(const PtxFunction& function, const Survey& survey)
      : function_(function), survey_(survey) {}

  void note(const PtxInstruction& instruction) {
    const PtxOperands& operands = instruction.operands;
    if (instruction.operation() == "st" && operands.size() == 2) return note_store(instruction);
    if (operands.empty() || operands[0].starts_with('[')) return;
    if (instruction.opcode == "ld.u64" && operands.size() == 2)
      return set(operands[0], just_stored_[operands[1]]);
    if (operands.size() == 2 && is_one_of(instruction.opcode, {"mov.u64", "mov.b64"})) {
      return set(operands[0], operands[1]);
    }
    const bool reads_parameter =
        operands.size() == 2 && is_one_of(instruction.opcode, {"ld.param.u64", "ld.param.b64"});
    const auto address = reads_parameter ? read_ptx_address(operands[1]) : std::nullopt;
    const std::string_view source = address && address->offset == 0 ? address->base : "";
    for_each_ptx_name(operands[0], [&](std::string_view name) { set(name, source); });
  }

  void forget_frame() { just_stored_.clear(); }

  [[nodiscard]] CodePointer value_of(std::string_view name) const {
    // The bound ends a cycle of moves.
    for (std::size_t hops = 0; name.starts_with('%') && hops <= sources_.size(); ++hops) {
      const auto found = sources_.find(name);
      name = found == sources_.end() ? "" : found->second;
    }
    if (name.empty()) return unknown_pointer;
    const auto& parameters = function_.parameters;
    if (const auto found = std::find(parameters.begin(), parameters.end(), name);
        found != parameters.end())
      return {CodePointer::Kind::parameter, static_cast<std::uint32_t>(found - parameters.begin())};
    const auto function = survey_.find(name);
    return function ? CodePointer{CodePointer::Kind::function, *function} : unknown_pointer;
  }

 private:
  void note_store(const PtxInstruction& store) {
    if (store.opcode.starts_with("st.param")) return;
    if (!store.operands[0].starts_with("[%SP+") || !store.guard.empty()) return forget_frame();
    just_stored_[store.operands[0]] = store.opcode == "st.u64" ? store.operands[1] : "";
  }

  void set(std::string_view name, std::string_view source) {
    const auto [known, is_new] = sources_.emplace(name, source);
    if (!is_new && known->second != source) known->second = "";
  }

  const PtxFunction& function_;
  const Survey& survey_;
  std::unordered_map<std::string_view, std::string_view> sources_;
  std::map<std::string_view, std::string_view> just_stored_;  // By address.
};

}  // namespace

FunctionSteps read_function_steps(const PtxFunction& function, const Survey& survey) {
  FunctionSteps steps;
  Pointers pointers(function, survey);
  PtxInstruction instruction;
  PtxLocation location = function.definition;
  std::map<std::string_view, std::string_view> passed;  // To the next call, by its parameter.
  std::vector<std::pair<std::size_t, PtxOperands>> arguments;
  for (const PtxStatement& statement : function.body) {
    if (statement.kind == PtxStatement::Kind::location && location_of(statement).line > 0) {
      location = location_of(statement);
      if (location.file == function.definition.file) steps.lines.push_back(location.line);
    }
    if (statement.kind == PtxStatement::Kind::label && !statement.text.starts_with("$L__tmp"))
      pointers.forget_frame();
    if (statement.kind != PtxStatement::Kind::instruction) continue;
    instruction.read(statement.text);
    if (instruction.operation() == "call") {
      PtxCall call = read_ptx_call(instruction);
      for (std::string_view& argument : call.arguments) argument = passed[argument];
      passed.clear();
      pointers.forget_frame();
      arguments.emplace_back(steps.list.size(), std::move(call.arguments));
      steps.list.push_back({FunctionStep::Kind::call, location, call.target});
      continue;
    }
    pointers.note(instruction);
    if (is_one_of(instruction.opcode, {"st.param.b64", "st.param.u64"}) &&
        instruction.operands.size() == 2) {
      const auto address = read_ptx_address(instruction.operands[0]);
      if (address && address->offset == 0) passed[address->base] = instruction.operands[1];
    }
    if (is_worth_showing(instruction, statement.in_assembly))
      steps.list.push_back({FunctionStep::Kind::instruction, location, instruction.opcode});
  }
  for (const auto& [index, registers] : arguments) {
    FunctionStep& step = steps.list[index];
    step.callee = pointers.value_of(step.text);
    if (step.text.starts_with('%')) {
      step.kind = FunctionStep::Kind::pointer_call;
    } else if (step.callee.kind != CodePointer::Kind::function) {
      step.kind = FunctionStep::Kind::external_call;
    }
    for (const std::string_view name : registers) step.arguments.push_back(pointers.value_of(name));
  }
  std::sort(steps.lines.begin(), steps.lines.end());
  return steps;
}

}  // namespace cukiln
