// A loop over all processors.
#pragma once

#include <algorithm>
#include <atomic>
#include <future>
#include <thread>
#include <vector>

namespace cukiln::trace::detail {

// Indices are handed out in order. An exception ends its own thread, and is thrown again here.
template <class Action>
void for_each_index(std::size_t count, const Action& action) {
  std::atomic<std::size_t> next{0};
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) action(index);
  };
  const std::size_t threads =
      std::min<std::size_t>({count, std::thread::hardware_concurrency(), 16});
  std::vector<std::future<void>> helpers;
  for (std::size_t i = 1; i < threads; ++i) helpers.push_back(std::async(std::launch::async, work));
  work();
  for (auto& helper : helpers) helper.get();
}

}  // namespace cukiln::trace::detail
