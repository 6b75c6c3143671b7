// Locks on single bytes of a file. One empty file holds any number of them, and the kernel frees
// them when their descriptor closes, so a kill leaves nothing stuck.
#pragma once

#include <cstdint>

#include "base/file.hpp"

namespace cukiln {

enum class LockAttempt { taken, busy, unsupported };

inline LockAttempt try_lock_byte(const Descriptor& file, std::uint64_t offset) {
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_start = static_cast<off_t>(offset);
  range.l_len = 1;
  if (fcntl(file.get(), F_OFD_SETLK, &range) == 0) return LockAttempt::taken;
  return errno == EAGAIN || errno == EACCES ? LockAttempt::busy : LockAttempt::unsupported;
}

}  // namespace cukiln
