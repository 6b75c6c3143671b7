#include "formats/ptx_instruction.hpp"

namespace cukiln {
namespace {

constexpr CharacterSet operand_stops(",([{)]}");

void split_operands(std::string_view text, PtxOperands& operands) {
  operands.clear();
  int depth = 0;
  std::size_t start = 0;
  for (std::size_t at = 0; (at = operand_stops.find(text, at)) < text.size(); ++at) {
    const char c = text[at];
    if (c != ',') {
      depth += c == '(' || c == '[' || c == '{' ? 1 : -1;
    } else if (depth == 0) {
      operands.push_back(trim(text.substr(start, at - start)));
      start = at + 1;
    }
  }
  if (const std::string_view last = trim(text.substr(start)); !last.empty())
    operands.push_back(last);
}

bool is_enclosed(std::string_view text, char open, char close) {
  return text.size() >= 2 && text.front() == open && text.back() == close;
}

std::string_view inside(std::string_view text) { return trim(text.substr(1, text.size() - 2)); }

}  // namespace

void PtxInstruction::read(std::string_view text) {
  guard = {};
  std::size_t at = 0;
  if (text.starts_with('@')) {
    const std::size_t start = ptx_name_characters.find(text, 1);
    at = ptx_name_characters.skip(text, start);
    guard = text.substr(start, at - start);
    at = blank_characters.skip(text, at);
  }
  const std::size_t start = at;
  while (at < text.size() && (is_name_character(text[at]) || text[at] == '.' || text[at] == ':'))
    ++at;
  opcode = text.substr(start, at - start);
  split_operands(text.substr(at), operands);
}

bool is_ptx_arithmetic(const PtxInstruction& instruction) {
  return is_one_of(instruction.operation(),
                   {"mov",      "add",   "cvta",  "not",   "setp", "cvt",     "mul",  "shl",
                    "shr",      "sub",   "and",   "or",    "xor",  "selp",    "mad",  "fma",
                    "div",      "rem",   "abs",   "neg",   "min",  "max",     "set",  "slct",
                    "bfe",      "bfi",   "bfind", "brev",  "clz",  "popc",    "prmt", "shf",
                    "lop3",     "rcp",   "sqrt",  "rsqrt", "ex2",  "lg2",     "sin",  "cos",
                    "copysign", "testp", "mul24", "mad24", "sad",  "isspacep"}) &&
         !contains(instruction.opcode, ".cc");
}

std::optional<PtxAddress> read_ptx_address(std::string_view operand) {
  if (!is_enclosed(operand, '[', ']')) return std::nullopt;
  const std::string_view text = inside(operand);
  const std::string_view base = text.substr(0, ptx_name_characters.skip(text, 0));
  const std::string_view rest = trim(text.substr(base.size()));
  if (rest.empty()) return PtxAddress{base};
  const auto offset = parse_number<std::int32_t>(trim(rest.substr(1)));
  // With a leading zero it would be octal.
  if (!rest.starts_with('+') || !offset || std::to_string(*offset) != trim(rest.substr(1)))
    return std::nullopt;
  return PtxAddress{base, *offset};
}

PtxCall read_ptx_call(const PtxInstruction& call) {
  PtxCall parts;
  for (const std::string_view operand : call.operands) {
    if (!is_enclosed(operand, '(', ')')) {
      if (parts.target.empty()) parts.target = operand;
    } else if (parts.target.empty()) {
      parts.result = inside(operand);
    } else {
      split_operands(inside(operand), parts.arguments);
    }
  }
  return parts;
}

}  // namespace cukiln
