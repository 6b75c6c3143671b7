// Locks on single bytes of a file. One empty file holds any number of them, and the kernel frees
// them when their descriptor closes, so a kill leaves nothing stuck.
#pragma once

#include <cstdint>

#include "base/file.hpp"

namespace cukiln {

enum class LockAttempt { taken, busy, unsupported };

inline LockAttempt try_lock_byte(const Descriptor& file, std::uint64_t offset,
                                 std::uint64_t length = 1) {
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_start = static_cast<off_t>(offset);
  range.l_len = static_cast<off_t>(length);
  if (fcntl(file.get(), F_OFD_SETLK, &range) == 0) return LockAttempt::taken;
  return errno == EAGAIN || errno == EACCES ? LockAttempt::busy : LockAttempt::unsupported;
}

// The length of the lock that covers this byte; 0 if there is none.
inline std::uint64_t lock_length_at(const Descriptor& file, std::uint64_t offset) {
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_start = static_cast<off_t>(offset);
  range.l_len = 1;
  return fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK ? range.l_len : 0;
}

}  // namespace cukiln
