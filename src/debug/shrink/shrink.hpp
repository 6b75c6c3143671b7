// Makes the PTX of a debug build small enough for ptxas, whose time grows faster than the number of
// functions. Only plumbing changes.
#pragma once

#include "base/result.hpp"
#include "debug/file_roles.hpp"
#include "debug/inlining.hpp"

namespace cukiln {

struct ShrunkPtx {
  std::string text;
  std::size_t functions_before = 0;
  std::size_t functions_after = 0;
  // Bytes that a thread may need, if ptxas cannot work that out; else 0.
  std::uint64_t stack_estimate = 0;
};

Result<ShrunkPtx> shrink_ptx(std::string_view ptx, const FileRoles& roles, const Linkage& linkage);

}  // namespace cukiln
