// What each number in a record of LLVM's bitcode means, for the records that cicc writes, from
// LLVM 7 to 21. A record that is not here is not known to be harmless.
//
// A layout has a character for each operand. Operands beyond it are plain numbers.
//   .  a plain number            t  a type                  A  a list of attributes, plus one
//   a  a value                   i  a value, plus one       0  a number that must be zero
//   v  a value, counted back     s  the same, signed        V  as v, and its type if it is ahead
//   M  a node of metadata        m  a node, plus one        g  a group of attributes
//   (…)  repeats while that many operands are left
#pragma once

#include <optional>
#include <string_view>

#include "formats/bitstream.hpp"

namespace cukiln::ir {

// clang-format off
namespace block {
constexpr unsigned module = 8, attribute_lists = 9, attribute_groups = 10, constants = 11,
    function = 12, identification = 13, value_names = 14, metadata = 15, attachments = 16,
    types = 17, use_orders = 18, bundle_tags = 21, metadata_kinds = 22, strings = 23, symbols = 25,
    sync_scopes = 26;
}
namespace module_code {
constexpr unsigned version = 1, triple = 2, data_layout = 3, section = 5, variable = 7,
    function = 8, comdat = 12, names_offset = 13, source_name = 16, hash = 17;
}
namespace type_code {
constexpr unsigned count = 1, nothing = 2, label = 5, opaque = 6, array = 11, metadata = 16,
    name = 19, named_struct = 20, function = 21;
}
namespace constant_code {
constexpr unsigned set_type = 1, aggregate = 7;
}
namespace metadata_code {
constexpr unsigned value = 2, name = 4, named_node = 10, strings = 35, index_offset = 38,
    index = 39;
}
namespace instruction_code {
constexpr unsigned block_count = 1, ret = 10, same_location = 33, call = 34, location = 35;
}
// Places in the records of variables and functions.
namespace field {
constexpr unsigned name_size = 1, type = 2, linkage = 5;
constexpr unsigned is_constant = 3, initializer = 4, variable_comdat = 13, variable_partition = 16;
constexpr unsigned convention = 3, is_declaration = 4, attributes = 6, function_comdat = 14,
    function_partition = 19;
}
// clang-format on

struct InstructionLayout {
  std::string_view operands;
  bool has_result = true;
};

std::optional<std::string_view> type_layout(unsigned code);
std::optional<std::string_view> global_layout(unsigned code);
std::optional<std::string_view> constant_layout(unsigned code, const Numbers& operands);
std::optional<std::string_view> metadata_layout(unsigned code, const Numbers& operands);
// But for calls, whose layout their function's type decides.
std::optional<InstructionLayout> instruction_layout(unsigned code);

bool is_inline_assembly(unsigned constant_code);

}  // namespace cukiln::ir
