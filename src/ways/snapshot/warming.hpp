// Makes a warm snapshot, and tests that its rehearsal has left nothing behind.
#pragma once

#include "ways/snapshot/warm_record.hpp"

namespace cukiln {

struct WarmOrder {
  Snapshot snapshot;
  Digest cut;
  std::string head;
  std::string tail;
  Words back_end;

  static auto fields(auto& self) {
    return std::tie(self.snapshot, self.cut, self.head, self.tail, self.back_end);
  }
};

// In idle time, for an encoded order.
Result<> make_warm_snapshot(const Means& means, std::string_view order);
// For a compile that would otherwise do the same instantiations beside it. Gives the new record.
Result<WarmRecord> finish_warming(const Means& means, const WarmOrder& order,
                                  const WarmRecord& record, const LibraryNames& library);

}  // namespace cukiln
