#include "debug/stack_guard.hpp"

#include "base/embed.hpp"
#include "base/result.hpp"

namespace cukiln {

EMBED_FILE(stack_guard_source, CUKILN_SOURCE_FOLDER "/src/debug/stack_guard.inc")

std::string stack_guard_header(std::uint64_t bytes) {
  return fmt::format("#define CUKILN_STACK_BYTES {}UL\n{}", bytes, stack_guard_source());
}

}  // namespace cukiln
