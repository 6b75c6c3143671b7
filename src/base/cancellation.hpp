// One request to stop, which every wait in a compile watches.
#pragma once

#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>

#include <atomic>
#include <chrono>

#include "base/file.hpp"

namespace cukiln {

class Cancellation {
 public:
  Cancellation() = default;
  // One that is also requested when `outer` is.
  explicit Cancellation(const Cancellation* outer)
      : outer_(outer), either_(epoll_create1(EPOLL_CLOEXEC)) {
    epoll_event readable{EPOLLIN, {}};
    for (const int watched : {event_.get(), outer->descriptor()})
      epoll_ctl(either_.get(), EPOLL_CTL_ADD, watched, &readable);
  }

  // Safe to call from a signal handler.
  void request() {
    requested_ = true;
    eventfd_write(event_.get(), 1);
  }

  [[nodiscard]] bool requested() const {
    return requested_ || (outer_ != nullptr && outer_->requested());
  }
  // Becomes readable on a request.
  [[nodiscard]] int descriptor() const { return either_ ? either_.get() : event_.get(); }

  [[nodiscard]] Result<> check() const {
    if (requested()) return fail("cancelled");
    return {};
  }

  [[nodiscard]] Result<> sleep(std::chrono::milliseconds duration) const {
    pollfd watched{descriptor(), POLLIN, 0};
    poll(&watched, 1, static_cast<int>(duration.count()));
    return check();
  }

 private:
  Descriptor event_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::atomic<bool> requested_ = false;
  const Cancellation* outer_ = nullptr;
  Descriptor either_;
};

}  // namespace cukiln
