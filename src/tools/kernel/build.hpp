// One kernel's artifacts, each made when it is first asked for.
#pragma once

#include <atomic>
#include <mutex>

#include "base/fork_safe_mutex.hpp"
#include "tools/kernel/bundle.hpp"
#include "tools/kernel/compilers.hpp"

namespace cukiln {

// For this process. They count requests for a cubin.
struct KernelCounters {
  std::atomic<std::uint64_t> memory_hits;
  std::atomic<std::uint64_t> store_hits;
  std::atomic<std::uint64_t> misses;
  std::atomic<std::uint64_t> back_end_compiles;
};
KernelCounters& kernel_counters();

// Safe from many threads. What it gives lives as long as it does.
class KernelBuild {
 public:
  // Runs the front end, unless the store has its output.
  static Result<std::shared_ptr<KernelBuild>> start(const KernelRequest& request,
                                                    KernelTools tools);
  KernelBuild(KernelRequest request, KernelTools tools, KernelRecord record,
              std::optional<Dependencies> dependencies)
      : request_(std::move(request)),
        tools_(std::move(tools)),
        record_(std::move(record)),
        dependencies_(std::move(dependencies)) {}

  // Whether the same request would give this again. `tools` must lead to the same compiler.
  [[nodiscard]] bool is_current(const KernelTools& tools);

  [[nodiscard]] bool is_tile() const { return has_tile_magic(record_.ir); }
  [[nodiscard]] std::string_view ir() const { return record_.ir; }
  [[nodiscard]] Result<std::string> back_end_key() const {
    return cukiln::back_end_key(request_, ir(), tools_);
  }
  Result<std::string_view> entry();
  Result<std::string_view> ir_text();
  Result<std::string_view> ptx();
  Result<std::string_view> cubin();
  // Once there is a cubin, without counting as a request for it.
  Result<const KernelRecord*> finished();
  std::string log();

 private:
  Result<> make_cubin();

  const KernelRequest request_;
  const KernelTools tools_;
  ForkSafeMutex mutex_;
  KernelRecord record_;
  std::optional<Dependencies> dependencies_;  // An imported kernel has only its record's.
  Dependencies tileiras_dependencies_;        // It runs with other variables.
  std::atomic<bool> has_cubin_ = false;
  std::string text_;
  std::string ptx_;
};

}  // namespace cukiln
