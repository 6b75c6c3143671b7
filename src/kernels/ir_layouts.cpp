#include "kernels/ir_layouts.hpp"

namespace cukiln::ir {

// clang-format off
std::optional<std::string_view> type_layout(unsigned code) {
  switch (code) {
    case 2: case 3: case 4: case 5: case 6:  // void, float, double, label, opaque
    case 7: case 10: case 14: case 16:       // integer, half, fp128, metadata
    case 22: case 23: case 25: return "";    // token, bfloat, opaque pointer
    case 8: return "t";                      // pointer
    case 11: case 12: return ".t";           // array, vector
    case 18: case 20: case 21: return ".(t)";  // structs, function
    default: return std::nullopt;
  }
}

std::optional<std::string_view> global_layout(unsigned code) {
  if (code == module_code::variable) return "..t.i.........A..0";
  if (code == module_code::function) return "..t...A...0.0..00...0";
  return std::nullopt;
}

std::optional<std::string_view> constant_layout(unsigned code, const Numbers& operands) {
  switch (code) {
    case 2: case 3: case 4: case 5: case 6:  // null, undef, integer, wide integer, float
    case 8: case 9: case 22: case 26:        // strings, data, poison
    case 18: case 23: case 28: return "";    // inline assembly
    case 30: return "t";                     // inline assembly with its type
    case 7: return "(a)";                    // aggregate
    case 10: return ".aa";                   // binary operation
    case 11: return ".ta";                   // cast
    case 12: case 20: return operands.size() % 2 == 1 ? "t(ta)" : "(ta)";  // address
    case 24: case 32: return "t.(ta)";       // address with flags
    case 13: return "aaa";                   // select
    case 17: return "taa";                   // comparison
    default: return std::nullopt;
  }
}

std::optional<std::string_view> metadata_layout(unsigned code, const Numbers& operands) {
  const bool has_packed_flags = !operands.empty() && (operands[0] & 4U) != 0;
  switch (code) {
    case 2: return "ta";                     // value
    case 3: case 5: return "(m)";            // node, distinct node
    case 7: return "...Mm.(0)";              // location
    case 16: return ".mm.m(0)";              // file
    case 19: return "..m.(0)";               // subroutine type
    case 20: return "..mm.m.m.mm0mm.m....(m)";  // compile unit
    case 21: return has_packed_flags ? ".mmmm.m.m...mmmm.mmm(0)" : ".mmmm.m...m....mmmm.m(0)";
    case 22: return ".mm..(0)";              // lexical block
    case 23: return ".mm.(0)";               // its file
    case 24: return ".mm(0)";                // namespace
    default: return std::nullopt;
  }
}

std::optional<InstructionLayout> instruction_layout(unsigned code) {
  using Layout = InstructionLayout;
  switch (code) {
    case 1: case 15: case 33: case 36: return Layout{"", false};  // blocks, unreachable, fence
    case 2: case 28: case 38: return Layout{"Vv"};  // binary operation, comparison, atomic
    case 3: case 20: case 41: return Layout{"Vt"};  // cast, loads
    case 6: case 27: case 59: return Layout{"VV"};  // extract element, insert value, atomic
    case 7: case 8: case 29: return Layout{"VvV"};  // insert element, shuffle, select
    case 10: return Layout{"V", false};             // return
    case 11: return Layout{"..v", false};           // branch
    case 12: return Layout{"tv.(a.)", false};       // switch
    case 16: return Layout{"t(s.)"};                // phi
    case 19: return Layout{"tta"};                  // alloca
    case 23: return Layout{"tvt"};                  // va_arg
    case 26: case 56: case 58: return Layout{"V"};  // extract value, negation, freeze
    case 35: return Layout{"..mm.(0)", false};      // location
    case 43: return Layout{".t(V)"};                // address
    case 44: case 45: return Layout{"VV", false};   // stores
    case 46: return Layout{"VVv"};                  // compare and exchange
    default: return std::nullopt;
  }
}
// clang-format on

bool is_inline_assembly(unsigned constant_code) {
  return constant_code == 18 || constant_code == 23 || constant_code == 28 || constant_code == 30;
}

}  // namespace cukiln::ir
