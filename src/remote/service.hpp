// cukiln-remote's side of a job: finding, checking and uploading entries.
#pragma once

#include <memory>

#include "remote/job.hpp"
#include "remote/transport.hpp"

namespace cukiln {

// One of the entries under a key. The list of them, newest first, is a stored format, version 1.
struct SharedVariant {
  Digest conditions;  // The key of its conditions, from which that of its content follows.
  std::uint64_t size = 0;
  std::vector<Pin> pins;

  static auto fields(auto& self) { return std::tie(self.conditions, self.size, self.pins); }
};

// A request that runs out of time is left behind in a thread, so the process must end afterwards.
Answer carry_out(Job job, std::shared_ptr<Transport> transport);

}  // namespace cukiln
