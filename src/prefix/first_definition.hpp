// A module id ends with its file's first external definition. A warm snapshot has settled on an id
// before it reads the project's code, so cukiln finds that definition itself.
#pragma once

#include "prefix/declarations.hpp"

namespace cukiln {

// Null if there is none. Declines unless its symbol's name can be known.
Result<const Declaration*> find_first_definition(const std::vector<Declaration>& declarations);
// `stub` is the front end's, which has the kernels' mangled names.
Result<std::string> symbol_of(const Declaration& definition, std::string_view stub);

}  // namespace cukiln
