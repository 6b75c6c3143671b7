// A mutex that a forked child does not wait for when a thread of its parent held it.
#pragma once

#include <unistd.h>

#include <atomic>

namespace cukiln {

class ForkSafeMutex {
 public:
  void lock() {
    const pid_t self = getpid();
    while (holder_.exchange(self, std::memory_order_acquire) == self) holder_.wait(self);
  }

  void unlock() {
    holder_.store(0, std::memory_order_release);
    holder_.notify_all();
  }

 private:
  std::atomic<pid_t> holder_ = 0;
};

}  // namespace cukiln
