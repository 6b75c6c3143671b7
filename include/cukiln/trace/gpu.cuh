// All that the recorder asks of the GPU.
#pragma once

#include <cukiln/trace/layout.hpp>

// A program that defines this supplies the rest too, as the tests do to run on a CPU.
#ifndef CUKILN_TRACE_INLINE

// A call would make ptxas serialise wgmma, and would move the recorder to local memory.
#define CUKILN_TRACE_INLINE __device__ __forceinline__

namespace cukiln::trace::gpu {

using layout::U32;
using layout::U64;

CUKILN_TRACE_INLINE U64 cycles() {
  U64 value;
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(value)::"memory");
  return value;
}

CUKILN_TRACE_INLINE U64 nanoseconds() {
  U64 value;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(value));
  return value;
}

CUKILN_TRACE_INLINE U32 sm() {
  U32 value;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(value));
  return value;
}

CUKILN_TRACE_INLINE U64 grid_id() {
  U64 value;
  asm("mov.u64 %0, %%gridid;" : "=l"(value));
  return value;
}

CUKILN_TRACE_INLINE U32 lane() {
  U32 value;
  asm("mov.u32 %0, %%laneid;" : "=r"(value));
  return value;
}

CUKILN_TRACE_INLINE U32 active_lanes() { return __activemask(); }
CUKILN_TRACE_INLINE U32 lowest(U32 lanes) { return __ffs(static_cast<int>(lanes)) - 1; }
CUKILN_TRACE_INLINE bool any(U32 lanes, bool vote) { return __any_sync(lanes, vote) != 0; }

CUKILN_TRACE_INLINE U64 from_lowest(U32 lanes, U64 value) {
  return __shfl_sync(lanes, value, static_cast<int>(lowest(lanes)));
}

// Stores and counts, with no branch. To the compiler it touches no memory, so the kernel's own
// loads and stores stay where they are.
CUKILN_TRACE_INLINE void store_if(bool wanted, U32 address_low, U32 address_high, U64 word,
                                  U32& count) {
  asm volatile(
      "{ .reg .pred skips; .reg .u64 address; setp.eq.u32 skips, %1, 0; mov.b64 address, {%2, %3};"
      " @skips bra done; st.global.v2.u32 [address], {%4, %5}; add.u32 %0, %0, 1; done: }"
      : "+r"(count)
      : "r"(U32{wanted}), "r"(address_low), "r"(address_high), "r"(static_cast<U32>(word)),
        "r"(static_cast<U32>(word >> 32U)));
}

template <class T>
CUKILN_TRACE_INLINE T* pointer(U64 address) {
  return static_cast<T*>(__cvta_global_to_generic(address));
}

// In PTX, and from a number. cicc 13.0 infers each pointer's memory space, and never finishes for
// one that comes round a loop from an integer or with no first value.
CUKILN_TRACE_INLINE void copy_text(char* to, U64 from) {
  asm volatile(
      "{ .reg .pred more; .reg .u32 letter; .reg .u64 to, from; mov.u64 to, %0; mov.u64 from, %1;"
      " next: .pragma \"nounroll\"; ld.u8 letter, [from]; st.u8 [to], letter; add.u64 to, to, 1; "
      "add.u64 from, from, 1;"
      " setp.ne.u32 more, letter, 0; @more bra next; }" ::"l"(to),
      "l"(from));
}

template <class T>
CUKILN_TRACE_INLINE T fetch_add(T& counter, T amount) {
  return atomicAdd(&counter, amount);
}

CUKILN_TRACE_INLINE U32 fill_if_zero(U32& cell, U32 value) { return atomicCAS(&cell, 0U, value); }

}  // namespace cukiln::trace::gpu

#endif
