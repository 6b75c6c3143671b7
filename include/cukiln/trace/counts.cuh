// Counts for each site. They stay in registers, and the compiler keeps only those of sites in use.
#pragma once

#include <cukiln/trace/slot.cuh>

namespace cukiln::trace::detail {

// What one lane has recorded at one site.
template <bool IsStatistics>
struct Counts {
  U32 count = 0;
  U32 wraps = 0;

  template <class Slot>
  CUKILN_TRACE_INLINE void publish(const Slot& slot, U32 site) const {
    layout::SlotHeader& header = slot.header();
    gpu::fetch_add(header.tallies[site].count, count);
    if (slot.is_stray()) {
      gpu::fetch_add(header.strays, count);
    } else if (wraps != 0) {
      gpu::fetch_add(header.tallies[site].wraps, wraps);
    }
  }
};

template <>
struct Counts<true> {
  U64 count = 0;
  U64 cycles = 0;

  template <class Slot>
  CUKILN_TRACE_INLINE void publish(const Slot& slot, U32 site) const {
    gpu::fetch_add(slot.total(site).count, count);
    gpu::fetch_add(slot.total(site).cycles, cycles);
  }
};

}  // namespace cukiln::trace::detail
