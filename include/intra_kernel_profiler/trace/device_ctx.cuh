// A warp's recorder. The buffer has its own sizes, so wrong template arguments overrun nothing.
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>

#include <intra_kernel_profiler/trace/event.cuh>

#ifdef __CUDACC__

#include <cukiln/trace/numbered_recorder.cuh>

namespace intra_kernel_profiler::trace {

template <uint32_t CAP, uint32_t WARPS_PER_BLOCK>
struct WarpContext {
  static constexpr uint32_t kMask = CAP - 1;
  static_assert((CAP & kMask) == 0, "the capacity must be a power of two");

  // For programs that read them. The recorder does not.
  uint32_t base = 0;
  uint32_t cnt = 0;
  uint32_t slot = 0;
  uint32_t info = 0;

  CUKILN_TRACE_INLINE void init() {
    const uint32_t block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const uint32_t warp =
        ((threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x) / 32;
    slot = block * WARPS_PER_BLOCK + warp;
    base = slot * CAP;
    cnt = 0;
    info = block % 65536 + pack_warp_smid(warp, cukiln::trace::gpu::sm()) * 65536U;
  }

  // KnownId is the id if it is a constant expression.
  template <int KnownId = -1>
  CUKILN_TRACE_INLINE void record(const GlobalBuffer& buffer, uint16_t id, uint16_t type) {
    using cukiln::trace::layout::Step;
    recorder_.record<KnownId>(buffer.events.memory(), id,
                              type > 1 ? Step::mark : static_cast<Step>(type));
    if (buffer.events) ++cnt;
  }

  CUKILN_TRACE_INLINE void flush(const GlobalBuffer&) { recorder_.publish(); }

 private:
  cukiln::trace::detail::NumberedRecorder<> recorder_;
};

}  // namespace intra_kernel_profiler::trace

#endif
