// The parts of one PTX instruction.
#pragma once

#include <array>
#include <vector>

#include "base/text.hpp"

namespace cukiln {

// A table, since std::string_view::find_first_of is too slow for hundreds of megabytes.
class CharacterSet {
 public:
  constexpr explicit CharacterSet(std::string_view members) {
    for (const char c : members) table_[static_cast<unsigned char>(c)] = true;
  }
  [[nodiscard]] constexpr bool has(char c) const { return table_[static_cast<unsigned char>(c)]; }
  // These give the text's size at its end.
  [[nodiscard]] std::size_t skip(std::string_view text, std::size_t at) const {
    while (at < text.size() && has(text[at])) ++at;
    return at;
  }
  [[nodiscard]] std::size_t find(std::string_view text, std::size_t at) const {
    while (at < text.size() && !has(text[at])) ++at;
    return at;
  }

 private:
  std::array<bool, 256> table_{};
};

inline constexpr CharacterSet blank_characters(" \t\r\n");
inline constexpr CharacterSet ptx_name_characters(
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_$%");

// Each register, label and symbol in the text. Numbers and what follows a dot are left out.
template <class Visitor>
void for_each_ptx_name(std::string_view text, const Visitor& visit) {
  for (std::size_t at = 0; (at = ptx_name_characters.find(text, at)) < text.size();) {
    const std::size_t start = at;
    at = ptx_name_characters.skip(text, at);
    if (!is_digit(text[start]) && (start == 0 || text[start - 1] != '.'))
      visit(text.substr(start, at - start));
  }
}

using PtxOperands = std::vector<std::string_view>;

struct PtxInstruction {
  std::string_view guard;   // "%p1" for "@!%p1".
  std::string_view opcode;  // "ld.param.u64"
  PtxOperands operands;

  // Accepts any text.
  void read(std::string_view text);
  // "ld"
  [[nodiscard]] std::string_view operation() const { return opcode.substr(0, opcode.find('.')); }
};

// Makes values from its operands, and does nothing else.
bool is_ptx_arithmetic(const PtxInstruction& instruction);

struct PtxAddress {
  std::string_view base;
  std::int32_t offset = 0;
};
// From "[base]", "[base+8]" or "[base+-8]".
std::optional<PtxAddress> read_ptx_address(std::string_view operand);

struct PtxCall {
  std::string_view result;
  std::string_view target;  // A function or a register.
  PtxOperands arguments;
};
PtxCall read_ptx_call(const PtxInstruction& call);

}  // namespace cukiln
