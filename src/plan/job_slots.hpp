// How many stages of a compile may run at once.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/environment.hpp"
#include "base/file.hpp"

namespace cukiln {

// One stage can always run, as it could under nvcc. Each further one needs a token from make's
// jobserver if there is one, a processor that no other compile on this store has claimed, and
// memory. Not thread-safe.
class JobSlots {
 public:
  // Create it before opening any file: the jobserver is known only by descriptor numbers.
  JobSlots(const Environment& environment, std::string claims_path, unsigned processors);
  JobSlots(const JobSlots&) = delete;
  JobSlots& operator=(const JobSlots&) = delete;
  ~JobSlots();

  // `memory` is what the new stage and the running ones may still grow by.
  bool try_acquire(std::uint64_t memory);
  void release();

 private:
  bool claim_processor();
  bool take_token();

  bool under_make_ = false;
  Descriptor jobserver_;
  std::string tokens_;
  std::string claims_path_;
  std::vector<Descriptor> claims_;
  unsigned processors_;
  unsigned running_ = 0;
};

}  // namespace cukiln
