#include "probe/lone_kernel.hpp"

#include "inject/protocol.hpp"

namespace cukiln::probe {
namespace {

using Kind = PtxStatement::Kind;

struct Variable {
  std::string_view name;
  std::string_view declaration;  // Without its value and its semicolon.
  bool is_global = false;
};

// Of global or constant memory.
std::optional<Variable> variable_in(const PtxItem& item) {
  Variable variable{{}, item.text.substr(0, item.text.find_first_of("=;"))};
  variable.is_global = contains(variable.declaration, ".global");
  if (item.kind != PtxItem::Kind::other || item.text.starts_with(".file") ||
      (!variable.is_global && !contains(variable.declaration, ".const")))
    return std::nullopt;
  for_each_ptx_name(variable.declaration, [&](std::string_view name) {
    if (variable.name.empty()) variable.name = name;
  });
  return variable;
}

// The compiler's own strings and tables, which nothing writes to.
bool is_literal(std::string_view name) {
  return starts_with_one_of(name, {"$", "_$_", "__unnamed_", "__const_$", "__cudart_"});
}

std::string head_with_probes(const PtxFunction& kernel, unsigned register_limit) {
  const std::string_view head = kernel.head;
  const std::size_t name_end = kernel.name.data() + kernel.name.size() - head.data();
  const std::size_t open = blank_characters.skip(head, name_end);
  const bool has_list = head.substr(open).starts_with('(');
  const std::size_t close = has_list ? std::min(head.find(')', open), head.size() - 1) : name_end;
  std::string bounds(head.substr(has_list ? close + 1 : close));
  if (register_limit != 0) bounds += fmt::format("\n.maxnreg {}", register_limit);
  return fmt::format("{}{}\n{}{}\n){}", head.substr(0, close), has_list ? "" : "(",
                     kernel.parameters.empty() ? "" : ", ", probe_parameter(), bounds);
}

}  // namespace

Result<LoneKernel> LoneKernel::of(const PtxModule& module, std::string_view name) {
  LoneKernel lone(module);
  for (const PtxFunction& function : module.functions) {
    if (function.is_kernel && function.name == name) lone.kernel_ = &function;
  }
  if (lone.kernel_ == nullptr) return fail("its PTX does not define it");
  TRY(lone.add_reachable());
  TRY(lone.sort_variables());
  return lone;
}

Result<> LoneKernel::add_reachable() {
  std::map<std::string_view, const PtxFunction*> defined;
  for (const PtxFunction& function : module_->functions) defined[function.name] = &function;
  functions_ = {kernel_};
  PtxInstruction instruction;
  for (std::size_t i = 0; i < functions_.size(); ++i) {
    for (const PtxStatement& statement : functions_[i]->body) {
      if (statement.text.starts_with(".reg") || statement.text.starts_with(".param"))
        for_each_ptx_name(statement.text, [&](std::string_view name) { declared_.insert(name); });
      if (statement.kind != Kind::instruction) continue;
      instruction.read(statement.text);
      const std::string_view callee =
          instruction.operation() == "call" ? read_ptx_call(instruction).target : "";
      points_at_constants_ |=
          instruction.operation() == "cvta" && contains(instruction.opcode, ".const");
      bool has_pointer = callee.starts_with('%');
      for_each_ptx_name(statement.text, [&](std::string_view name) {
        if (name.starts_with('%') || name.data() == instruction.opcode.data()) return;
        const auto function = defined.find(name);
        has_pointer |= function != defined.end() && name != callee && !declared_.contains(name);
        if (named_.insert(name).second && function != defined.end() && name == callee)
          functions_.push_back(function->second);
      });
      if (has_pointer) return fail("it uses a pointer to a function, or a virtual function");
    }
  }
  return {};
}

Result<> LoneKernel::sort_variables() {
  for (const PtxItem& item : module_->items) {
    const auto variable = variable_in(item);
    if (!variable || !named_.contains(variable->name) || is_literal(variable->name)) continue;
    if (variable->is_global && declared_.contains(variable->name))
      return fail("a register in its assembly has the name of the variable {}", variable->name);
    // The copy has constants of its own, and a stored pointer leads to the original's.
    if (!variable->is_global && (points_at_constants_ || item.text.starts_with(".extern")))
      return fail("it may use a pointer to the constant {}, or another file defines it",
                  variable->name);
    (variable->is_global ? globals_ : constants_).emplace_back(variable->name);
  }
  return {};
}

std::string LoneKernel::with_probes(const Probes& probes, unsigned register_limit) const {
  return write(&probes, register_limit, nullptr);
}

std::string LoneKernel::plain(std::vector<const PtxStatement*>& instructions) const {
  return write(nullptr, 0, &instructions) + ".file 1 \"instructions\"\n";
}

std::string LoneKernel::write(const Probes* probes, unsigned register_limit,
                              std::vector<const PtxStatement*>* instructions) const {
  std::string text;
  auto function = module_->functions.begin();
  for (const PtxItem& item : module_->items) {
    const auto variable = variable_in(item);
    if (item.kind == PtxItem::Kind::definition) {
      const PtxFunction& one = *function++;
      if (std::find(functions_.begin(), functions_.end(), &one) == functions_.end()) continue;
      const Probes* own = &one == kernel_ ? probes : nullptr;
      text += own != nullptr ? head_with_probes(one, register_limit) : std::string(one.head);
      text += "\n{\n" + write_body(one, own, instructions) + "}\n";
    } else if (variable && !is_literal(variable->name)) {
      if (!variable->is_global && named_.contains(variable->name))
        text += fmt::format("{};\n", variable->declaration);
    } else if (variable || item.kind == PtxItem::Kind::prototype) {
      if (named_.contains(variable ? variable->name : item.name))
        text += fmt::format("{}\n", item.text);
    } else if (item.kind == PtxItem::Kind::other &&
               !starts_with_one_of(item.text, {".file", ".alias"})) {
      text += fmt::format("{}\n", item.text);
    }
    if (item.text.starts_with(".address_size") && !globals_.empty())
      text += fmt::format(".const .align 8 .u64 {}[{}];\n", inject::address_table, globals_.size());
  }
  return text;
}

std::string LoneKernel::redirected(std::string_view instruction) const {
  if (globals_.empty()) return std::string(instruction);
  std::string text;
  const char* copied = instruction.data();
  PtxInstruction parts;
  parts.read(instruction);
  for_each_ptx_name(instruction, [&](std::string_view name) {
    const auto global = std::find(globals_.begin(), globals_.end(), name);
    if (global == globals_.end() || name.data() == parts.opcode.data()) return;
    text.append(copied, name.data()).append(fmt::format("%cukiln_at{}", global - globals_.begin()));
    copied = name.data() + name.size();
  });
  return text.append(copied, instruction.data() + instruction.size());
}

std::string LoneKernel::write_body(const PtxFunction& function, const Probes* probes,
                                   std::vector<const PtxStatement*>* instructions) const {
  std::string text;
  for (std::size_t i = 0; i < globals_.size(); ++i) {
    text += fmt::format(".reg .b64 %cukiln_at{0};\nld.const.u64 %cukiln_at{0}, [{1}+{2}];\n", i,
                        inject::address_table, 8 * i);
  }
  // The recorder's registers must be outside all braces.
  if (probes != nullptr) text += probes->before(1);
  std::uint32_t node = 0;
  for (const PtxStatement& statement : function.body) {
    const Kind kind = statement.kind;
    if (kind == Kind::location) continue;
    const bool is_node = kind == Kind::label || kind == Kind::instruction;
    if (is_node && ++node > 1 && probes != nullptr) text += probes->before(node);
    if (kind == Kind::instruction && instructions != nullptr) {
      instructions->push_back(&statement);
      text += fmt::format(".loc 1 {} 0\n", instructions->size());
    }
    if (const auto other = is_node && probes != nullptr ? probes->instead_of(node) : std::nullopt) {
      text += *other;
      continue;
    }
    text += kind == Kind::instruction ? redirected(statement.text) : std::string(statement.text);
    if (contains(statement.text, "//")) text += '\n';
    text += kind == Kind::label ? ":\n" : kind == Kind::open || kind == Kind::close ? "\n" : ";\n";
  }
  if (probes != nullptr && node > 0) text += probes->before(node + 1);
  return text;
}

}  // namespace cukiln::probe
