// A store's counters, and the account of its last compile.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace cukiln {

struct Counters {
  std::uint64_t hits = 0;
  std::uint64_t compiled = 0;
  std::uint64_t passthrough = 0;
  std::uint64_t with_stages = 0;
  std::uint64_t with_snapshots = 0;
  std::uint64_t with_kernels = 0;
  std::uint64_t evicted = 0;
  // Never less than the entries' size: replaced entries count twice until the next eviction.
  std::uint64_t bytes = 0;
  std::uint64_t bytes_were_measured = 0;
};

struct RemoteCounters {
  std::uint64_t hits = 0;
  std::uint64_t with_kernels = 0;
  std::uint64_t uploads = 0;
  std::uint64_t failures = 0;
};

// Stored in this order. Fields that an older ledger lacks read as zero.
struct LedgerContent {
  Counters counters;
  std::string last_compile;
  RemoteCounters remote{};
  std::string last_remote_problem{};
  std::map<std::string, std::uint64_t, std::less<>> slow_because{};  // Compiles, by Reason's name.
  std::uint64_t with_templates = 0;
};

// A ledger that is damaged starts again from zero, and one that cannot be written is left alone.
class Ledger {
 public:
  explicit Ledger(std::string path) : path_(std::move(path)) {}

  [[nodiscard]] LedgerContent read() const;
  void update(const std::function<void(LedgerContent&)>& change) const;

 private:
  std::string path_;
};

}  // namespace cukiln
