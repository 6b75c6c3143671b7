// Watches the processes beneath this one: says how long stages are doing, and ends a runaway one.
#pragma once

#include <functional>
#include <thread>

#include "base/cancellation.hpp"
#include "settings/debug_options.hpp"

namespace cukiln {

struct MemoryExcess {
  std::string program;  // The largest, which was ended.
  std::uint64_t its_bytes = 0;
  std::uint64_t limit = 0;
};

class MemoryWatch {
 public:
  // `say` is called from another thread.
  MemoryWatch(const DebugOptions& options, std::function<void(std::string_view)> say);
  MemoryWatch(const MemoryWatch&) = delete;
  MemoryWatch& operator=(const MemoryWatch&) = delete;
  ~MemoryWatch() { finish(); }

  std::optional<MemoryExcess> finish();

 private:
  void watch();

  const DebugOptions& options_;
  std::function<void(std::string_view)> say_;
  Cancellation done_;
  std::optional<MemoryExcess> excess_;
  std::thread thread_;
};

}  // namespace cukiln
