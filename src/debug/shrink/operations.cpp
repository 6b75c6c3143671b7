#include "debug/shrink/operations.hpp"

#include <set>

#include "formats/ptx_instruction.hpp"

namespace cukiln {
namespace {

using Kind = Operation::Kind;

// Larger functions stay as they are.
constexpr std::size_t most_statements = 20'000;
constexpr std::int64_t largest_frame = 65'536;
constexpr std::string_view result_name = "func_retval0";

struct Access {
  std::string_view space;
  std::int64_t width = 0;
  std::int64_t count = 1;
};

// Nothing for a qualifier that orders or exposes the access.
std::optional<Access> read_access(std::string_view opcode) {
  Access access;
  for (std::size_t dot = opcode.find('.'); dot != std::string_view::npos;) {
    const std::size_t start = dot + 1;
    dot = opcode.find('.', start);
    const std::string_view part = opcode.substr(start, dot - start);
    const auto number = part.empty() ? std::nullopt : parse_number<std::uint8_t>(part.substr(1));
    if (is_one_of(part, {"param", "param::func", "local", "global", "shared", "const"})) {
      access.space = part.substr(0, part.find(':'));
    } else if (number && part[0] == 'v') {
      access.count = *number;
    } else if (number && contains("bsuf", part.substr(0, 1))) {
      access.width = *number / 8;
    } else {
      return std::nullopt;
    }
  }
  return access.width * access.count > 0 ? std::optional(access) : std::nullopt;
}

std::string_view first_name(std::string_view text) {
  std::string_view first;
  for_each_ptx_name(text, [&](std::string_view name) { first = first.empty() ? name : first; });
  return first;
}

// The 16 of "name[16]" or "name<16>".
std::optional<std::uint32_t> count_after(std::string_view declaration, std::string_view name) {
  const std::string_view rest(name.end(), declaration.end());
  return rest.size() > 2 ? parse_number<std::uint32_t>(rest.substr(1, rest.size() - 2))
                         : std::nullopt;
}

class OperationReader {
 public:
  explicit OperationReader(const PtxFunction& function) : function_(function) {
    result_.parameter_address_taken.resize(function.parameters.size());
  }

  std::optional<Operations> read() {
    if (function_.body.size() > most_statements) return std::nullopt;
    for (; statement_ < function_.body.size(); ++statement_) {
      if (!read_statement(function_.body[statement_]) || !understood_) return std::nullopt;
    }
    return std::move(result_);
  }

 private:
  struct Registers {
    std::string_view name;
    Register first;
    std::uint32_t count;  // 0: one, with no number after the name.
  };

  bool read_statement(const PtxStatement& statement) {
    if (statement.in_assembly) return false;
    switch (statement.kind) {
      case PtxStatement::Kind::instruction:
        instruction_.read(statement.text);
        return read_instruction();
      case PtxStatement::Kind::directive:
        return declare(statement.text);
      case PtxStatement::Kind::label:
        labels_.insert(statement.text);
        return !open_;
      case PtxStatement::Kind::open:
        return !std::exchange(open_, statement_);
      case PtxStatement::Kind::close:
        if (has_call_) result_.calls.back().close = statement_;
        open_.reset();
        has_call_ = false;
        call_parameters_.clear();
        return std::exchange(pending_, {}).empty();
      default:
        return true;
    }
  }

  bool declare(std::string_view text) {
    const std::string_view name = first_name(text);
    if (name.empty() || contains(text, ",")) return false;
    const auto count = count_after(text, name);
    if (text.starts_with(".reg")) {
      if (count > most_statements * 4 || result_.register_count > most_statements * 8) return false;
      // A name that is declared again shares one register, which only adds to what it may hold.
      if (const Registers* known = find_declared(name)) return known->count == count.value_or(0);
      registers_.push_back({name, result_.register_count, count.value_or(0)});
      result_.register_count += std::max(1U, count.value_or(0));
      return !is_digit(name.back());
    }
    if (text.starts_with(".param")) {
      call_parameters_.push_back(name);
      return open_ && name != result_name && !own_parameter(name);
    }
    if (!text.starts_with(".local") || !contains(text, ".b8") || !result_.frame_name.empty())
      return false;
    result_.frame_name = name;
    result_.frame_size = count.value_or(0);
    return count && result_.frame_size <= largest_frame;
  }

  [[nodiscard]] const Registers* find_declared(std::string_view name) const {
    const auto found = std::find_if(registers_.begin(), registers_.end(),
                                    [&](const Registers& known) { return known.name == name; });
    return found == registers_.end() ? nullptr : &*found;
  }

  [[nodiscard]] std::optional<Register> find_register(std::string_view name) const {
    const std::size_t digits = name.find_last_not_of("0123456789") + 1;
    const Registers* known = find_declared(name.substr(0, digits));
    if (known == nullptr) return std::nullopt;
    if (digits == name.size())
      return known->count == 0 ? std::optional(known->first) : std::nullopt;
    const auto number = parse_number<std::uint32_t>(name.substr(digits));
    return number && *number < known->count ? std::optional(known->first + *number) : std::nullopt;
  }

  [[nodiscard]] std::optional<std::uint32_t> own_parameter(std::string_view name) const {
    // Their names are long and differ at the end, where NVVM numbers them.
    const auto number = parse_number<std::uint32_t>(name.substr(name.rfind('_') + 1));
    const auto& all = function_.parameters;
    if (number && *number < all.size() && all[*number] == name) return number;
    const auto found = std::find(all.begin(), all.end(), name);
    return found == all.end() ? std::nullopt : std::optional<std::uint32_t>(found - all.begin());
  }

  [[nodiscard]] bool is_call_parameter(std::string_view name) const {
    return std::find(call_parameters_.begin(), call_parameters_.end(), name) !=
           call_parameters_.end();
  }

  Register value_of(std::string_view name) {
    if (const auto found = find_register(name)) return *found;
    if (!name.empty() && name == result_.frame_name) return frame_address;
    if (const auto parameter = own_parameter(name))
      result_.parameter_address_taken[*parameter] = true;
    if (name == result_name || is_call_parameter(name)) understood_ = false;
    return any_constant;
  }

  void add_values(std::string_view operand, Operation& operation) {
    std::size_t names = 0;
    for_each_ptx_name(operand, [&](std::string_view name) {
      operation.values.push_back(value_of(name));
      ++names;
    });
    if (names <= static_cast<std::size_t>(std::count(operand.begin(), operand.end(), ',')))
      operation.values.push_back(any_constant);
  }

  void add_made(std::string_view operand, Operation& operation) {
    for_each_ptx_name(operand, [&](std::string_view name) {
      const auto found = find_register(name);
      if (found) operation.made.push_back(*found);
      understood_ = understood_ && (found || name == "_");
    });
  }

  bool read_instruction() {
    Operation& operation = result_.list.emplace_back(Operation{.statement = statement_});
    if (!instruction_.guard.empty()) operation.guard = value_of(instruction_.guard);
    const std::string_view name = instruction_.operation();
    const PtxOperands& operands = instruction_.operands;
    if (name == "ld" || name == "st") return read_memory_access(name == "ld", operation);
    if (name == "call") return read_call(operation);
    if (name == "ret" || (name == "bra" && operands.size() == 1)) {
      operation.kind = Kind::control;
      result_.has_loop |= name == "bra" && labels_.contains(operands[0]);
      return !open_;
    }
    if (!is_ptx_arithmetic(instruction_) || operands.size() < 2) return false;
    add_made(operands[0], operation);
    for (std::size_t i = 1; i < operands.size(); ++i) add_values(operands[i], operation);
    classify_arithmetic(operation);
    return true;
  }

  void classify_arithmetic(Operation& operation) const {
    const std::string_view opcode = instruction_.opcode;
    const PtxOperands& operands = instruction_.operands;
    const auto is_name = [](std::string_view text) {
      return ptx_name_characters.skip(text, 0) == text.size();
    };
    if (opcode.starts_with("setp.") || opcode.ends_with(".pred")) operation.kind = Kind::compare;
    if (operation.kind == Kind::compare || !is_name(operands[0]) || !is_name(operands[1])) return;
    if (opcode.starts_with("mov.") || is_one_of(opcode, {"cvta.local.u64", "cvta.to.local.u64"})) {
      operation.kind = Kind::move;
      // Changing the space keeps the meaning only of the frame's own address.
      operation.space =
          opcode.starts_with("mov.") ? Operation::Space::generic : Operation::Space::local;
    } else if (is_one_of(opcode, {"cvta.global.u64", "cvta.const.u64"})) {
      operation.kind = Kind::global_address;
    } else if (is_one_of(opcode, {"add.s64", "add.u64"}) && operands.size() == 3) {
      const auto offset = parse_number<std::int32_t>(operands[2]);
      if (!offset || std::to_string(*offset) != operands[2]) return;
      operation.kind = Kind::move;
      operation.offset = *offset;
      operation.values.resize(1);
    }
  }

  bool read_memory_access(bool loads, Operation& operation) {
    const PtxOperands& operands = instruction_.operands;
    const auto access = read_access(instruction_.opcode);
    const auto address =
        operands.size() == 2 ? read_ptx_address(operands[loads ? 1 : 0]) : std::nullopt;
    if (!access || !address) return false;
    operation.offset = address->offset;
    operation.size = access->width * access->count;
    operation.is_word = access->width == 8 && access->count == 1;
    if (loads) {
      add_made(operands[0], operation);
    } else {
      add_values(operands[1], operation);
    }
    if (access->space == "param") return read_parameter_access(loads, address->base, operation);
    operation.kind = loads ? Kind::load : Kind::store;
    operation.address = value_of(address->base);
    if (!access->space.empty())
      operation.space =
          access->space == "local" ? Operation::Space::local : Operation::Space::other;
    return true;
  }

  bool read_parameter_access(bool loads, std::string_view name, Operation& operation) {
    if (is_call_parameter(name)) {
      operation.kind = loads ? Kind::take_result : Kind::pass_argument;
      operation.call = static_cast<std::uint32_t>(result_.calls.size() - (loads ? 1 : 0));
      if (!loads) pending_.emplace_back(name, result_.list.size() - 1);
      return loads ? has_call_ && name == call_result_ : !has_call_;
    }
    operation.kind = loads ? Kind::read_parameter : Kind::set_result;
    if (!loads) return name == result_name;
    const auto parameter = own_parameter(name);
    operation.parameter = parameter.value_or(0);
    return parameter.has_value();
  }

  bool read_call(Operation& operation) {
    const PtxCall call = read_ptx_call(instruction_);
    if (!open_ || std::exchange(has_call_, true) || call.target.starts_with('%') ||
        find_register(call.target))
      return false;
    const auto is_declared = [&](std::string_view name) { return is_call_parameter(name); };
    if (!std::all_of(call.arguments.begin(), call.arguments.end(), is_declared) ||
        (!call.result.empty() && !is_declared(call.result))) {
      return false;
    }
    call_result_ = call.result;
    operation.kind = Kind::call;
    operation.call = static_cast<std::uint32_t>(result_.calls.size());
    CallBlock& block = result_.calls.emplace_back(
        CallBlock{call.target, static_cast<std::uint32_t>(call.arguments.size()),
                  static_cast<std::uint32_t>(result_.list.size() - 1), *open_});
    for (const auto& [name, index] : std::exchange(pending_, {})) {
      if (std::count(call.arguments.begin(), call.arguments.end(), name) != 1) return false;
      result_.list[index].parameter = static_cast<std::uint32_t>(
          std::find(call.arguments.begin(), call.arguments.end(), name) - call.arguments.begin());
      block.passes.push_back(index);
    }
    return true;
  }

  const PtxFunction& function_;
  Operations result_;
  PtxInstruction instruction_;
  std::uint32_t statement_ = 0;
  bool understood_ = true;
  std::vector<Registers> registers_;
  std::set<std::string_view> labels_;

  // Of the braces that the statement is in.
  std::optional<std::uint32_t> open_;
  bool has_call_ = false;
  std::string_view call_result_;
  PtxOperands call_parameters_;
  std::vector<std::pair<std::string_view, std::uint32_t>> pending_;
};

}  // namespace

std::optional<Operations> read_operations(const PtxFunction& function) {
  return OperationReader(function).read();
}

}  // namespace cukiln
