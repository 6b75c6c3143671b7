// One warp's part of a trace buffer.
//
// Recording takes no branch and reads no memory. Every lane counts words as it passes spans, and
// the lowest active lane stores. The warp's first lane fills the slot from the front, and the
// others from the back, so that what they record without it does not overwrite its records.
#pragma once

#include <cukiln/trace/gpu.cuh>

namespace cukiln::trace::detail {

using layout::U32;
using layout::U64;

struct Event {
  U32 site;
  U64 begin;
  U64 end;
  bool has_value;
  U32 value;
};

// Takes the next free slot, so that no launch or replay overwrites another. 0: there is none.
CUKILN_TRACE_INLINE U64 take_slot(U64 buffer, U32 one_in, bool is_ring, bool is_careful,
                                  bool is_numbered) {
  layout::BufferHeader& all = *gpu::pointer<layout::BufferHeader>(buffer);
  // These loads are in flight beside the addition, so a warp waits for memory once.
  const bool is_ours = (all.magic == layout::magic) & (all.version == layout::version);
  const U32 slots = all.slots;
  const U32 capacity = all.capacity;
  const U32 choice_bits = all.choice_bits;
  const U64 first_slot = buffer + all.first_slot;
  U64 index = gpu::fetch_add(all.warps, U64{1});
  const U64 block = (U64{blockIdx.z} * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  if (is_ours && choice_bits != 0) {
    const auto* map = reinterpret_cast<const U32*>(&all + 1);
    if (block >= choice_bits || (map[block / 32] >> block % 32 & 1U) == 0) return 0;
    index = gpu::fetch_add(all.chosen_warps, U64{1});
  }
  if (!is_ours || index >= slots) return 0;
  const U32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const U64 address = first_slot + index * layout::slot_bytes(capacity);
  layout::SlotHeader& slot = *gpu::pointer<layout::SlotHeader>(address);
  slot.identity = {gpu::grid_id(),
                   block,
                   gridDim.x,
                   gridDim.y | gridDim.z << 16U,
                   blockDim.x * blockDim.y * blockDim.z | thread / 32 << 16U | thread % 32 << 24U,
                   gpu::sm(),
                   one_in,
                   is_ring,
                   is_careful,
                   is_numbered};
  slot.start = {gpu::nanoseconds(), gpu::cycles()};
  return address;
}

// A row of 64-bit words, upwards or downwards from a first one.
//
// Its addresses come from 32-bit operations. A pointer and an index would become IMAD.WIDE, and
// each of those holds up an H100's wgmma for about 11 cycles.
class Words {
 public:
  Words() = default;
  // The origin lies 4 to 8 GiB below the first word, so that either direction stays above it.
  CUKILN_TRACE_INLINE Words(U64 first, int step)
      : origin_high_(static_cast<U32>(first >> 32U) - 1),
        first_(static_cast<U32>(first) / 8 + words_in_4_gib),
        step_(step) {}

  // 1 or -1, and 0 if there are none.
  [[nodiscard]] CUKILN_TRACE_INLINE int step() const { return step_; }
  [[nodiscard]] CUKILN_TRACE_INLINE U64 address_of(U32 place) const {
    return U64{high_of(place)} << 32U | low_of(place);
  }
  CUKILN_TRACE_INLINE void store_if(bool wanted, U32 place, U64 word, U32& count) const {
    gpu::store_if(wanted, low_of(place), high_of(place), word, count);
  }

 private:
  static constexpr U32 words_in_4_gib = 1U << 29U;
  static_assert(layout::largest_capacity < words_in_4_gib);

  [[nodiscard]] CUKILN_TRACE_INLINE U32 index_of(U32 place) const {
    return first_ + place * static_cast<U32>(step_);
  }
  [[nodiscard]] CUKILN_TRACE_INLINE U32 low_of(U32 place) const { return index_of(place) * 8; }
  [[nodiscard]] CUKILN_TRACE_INLINE U32 high_of(U32 place) const {
    return origin_high_ + index_of(place) / words_in_4_gib;
  }

  U32 origin_high_ = 0;
  U32 first_ = 0;
  int step_ = 0;
};

// A ring takes a span's words when it ends, and any other slot when it begins. Either way, a span
// that encloses one that is kept is kept too.
template <bool IsRing, bool IsCareful>
class Slot {
 public:
  CUKILN_TRACE_INLINE void claim(void* memory, U32 one_in, bool is_numbered) {
    buffer_ = reinterpret_cast<U64>(memory);
    if (memory == nullptr) return;
    const U32 lanes = gpu::active_lanes();
    const bool is_first = gpu::lane() == gpu::lowest(lanes);
    const U32 capacity = buffer().capacity;
    const U64 address = gpu::from_lowest(
        lanes, is_first ? take_slot(buffer_, one_in, IsRing, IsCareful, is_numbered) : 0);
    if (address == 0) return;
    // A ring counts down, since one unsigned minimum then wraps it.
    const bool ascends = (is_first || IsCareful) != IsRing;
    words_ = {address + sizeof(layout::SlotHeader) + (ascends ? 0 : 8 * U64{capacity - 1}),
              ascends ? 1 : -1};
    bound_ = IsRing ? capacity - 1 : capacity;
    rivals_ = (1U << gpu::lane()) - 1;
  }

  [[nodiscard]] CUKILN_TRACE_INLINE bool exists() const { return words_.step() != 0; }
  [[nodiscard]] CUKILN_TRACE_INLINE bool is_stray() const { return (words_.step() > 0) == IsRing; }
  // True in one of the lanes that run together.
  [[nodiscard]] CUKILN_TRACE_INLINE bool elect() const {
    return (gpu::active_lanes() & rivals_) == 0;
  }

  [[nodiscard]] CUKILN_TRACE_INLINE layout::BufferHeader& buffer() const {
    return *gpu::pointer<layout::BufferHeader>(buffer_);
  }
  [[nodiscard]] CUKILN_TRACE_INLINE layout::SlotHeader& header() const {
    const U64 words = words_.address_of(words_.step() > 0 ? 0 : capacity() - 1);
    return *gpu::pointer<layout::SlotHeader>(words - sizeof(layout::SlotHeader));
  }
  [[nodiscard]] CUKILN_TRACE_INLINE layout::Total& total(U32 site) const {
    return reinterpret_cast<layout::Total*>(&header() + 1)[site];
  }

  // Room for a record and its extensions.
  [[nodiscard]] CUKILN_TRACE_INLINE U32 take(bool is_elected, bool has_value) {
    if constexpr (IsCareful) {
      const U32 words = 2 + U32{has_value};
      if (!is_elected) return 0;
      const U64 taken = gpu::fetch_add(header().cursor, U64{words});
      if (IsRing) return bound_ - static_cast<U32>(taken % capacity());
      return taken + words <= bound_ ? static_cast<U32>(taken) : bound_;
    } else {
      const U32 first = IsRing ? after(next_) : next_;
      next_ = after(after(next_), has_value);
      return first;
    }
  }

  // `has_value` may be known only at run time where MayHaveValue is set.
  template <bool MayHaveValue>
  CUKILN_TRACE_INLINE void put(bool is_elected, U32 place, const Event& event, U32& count,
                               U32& values) const {
    const U64 record = layout::record(event.site, event.begin, event.end);
    const U32 direction = is_stray() ? layout::runs_backwards : 0;
    words_.store_if(is_elected, place, record, count);
    if constexpr (MayHaveValue) {
      place = after(place, event.has_value);
      words_.store_if(is_elected && event.has_value, place,
                      layout::extension(direction, record, event.value), values);
    }
    if constexpr (IsCareful) {
      const U32 epochs = (layout::epoch_of(event.begin) & 0xffffU) | layout::epoch_of(event.end)
                                                                         << 16U;
      U32 unused = 0;
      words_.store_if(is_elected, after(place),
                      layout::extension(layout::holds_epochs | direction, record, epochs), unused);
    }
  }

  CUKILN_TRACE_INLINE void finish() const {
    header().finish = {gpu::nanoseconds(), gpu::cycles()};
    header().last_sm = gpu::sm();
    if (!IsCareful && !is_stray()) header().cursor = IsRing ? capacity() - next_ : next_;
  }

 private:
  [[nodiscard]] CUKILN_TRACE_INLINE U32 capacity() const { return IsRing ? bound_ + 1 : bound_; }
  // Past the end of a slot that is no ring lies a word that nobody reads.
  [[nodiscard]] CUKILN_TRACE_INLINE U32 after(U32 place, bool moves = true) const {
    const U32 next = IsRing ? place - U32{moves} : place + U32{moves};
    return next < bound_ ? next : bound_;
  }

  U64 buffer_ = 0;
  Words words_;
  U32 next_ = 0;
  U32 bound_ = 0;
  U32 rivals_ = ~0U;  // The lanes that come before this one. With no slot, it loses to itself.
};

}  // namespace cukiln::trace::detail
