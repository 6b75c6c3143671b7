// What in a PTX module has a place that follows from the order of the source's instantiations.
#pragma once

#include <cstddef>
#include <string_view>

#include "base/hash.hpp"

namespace cukiln {

struct PtxLayout {
  // Variables that are defined, but for string literals, which come in the order of their use.
  std::size_t kernels_own_variables = 0;
  std::size_t other_variables = 0;
  bool has_variables_of_functions = false;  // Among the others.
  bool has_functions = false;               // That were not inlined, and are not the toolkit's.
  // Of all those: the order in which they are defined, and that in which the code first names them.
  Digest order;
  Words kernels;

  static PtxLayout read(std::string_view ptx);
};

}  // namespace cukiln
