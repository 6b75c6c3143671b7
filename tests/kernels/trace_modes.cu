// One kernel for each of the tracer's modes. It has no host code, so NVRTC can compile it.
#include <cukiln/trace.cuh>

template <class Recorder>
__device__ __forceinline__ void work(float* data, int rounds, cukiln::trace::Buffer buffer) {
  Recorder recorder(buffer);
  CUKILN_TRACE_ROLE(recorder, "worker");
  CUKILN_TRACE_SPAN(recorder, "whole");
  const cukiln::trace::Start start = recorder.begin();
  for (int round = 0; round < rounds; ++round) {
    CUKILN_TRACE_SPAN(recorder, "round", round);
    data[threadIdx.x] = __sinf(data[threadIdx.x + 1]);
  }
  CUKILN_TRACE_END(recorder, "in flight", start);
  if (threadIdx.x % 2 == 0) {
    CUKILN_TRACE_SPAN(recorder, "even");
    atomicAdd(data, 1.0F);
  } else {
    CUKILN_TRACE_SPAN(recorder, "odd");
    __nanosleep(100);
  }
  __syncwarp();
  CUKILN_TRACE_MARK(recorder, "done");
}

#define KERNEL(name, recorder)                                                             \
  extern "C" __global__ void name(float* data, int rounds, cukiln::trace::Buffer buffer) { \
    work<cukiln::trace::recorder>(data, rounds, buffer);                                   \
  }

KERNEL(every, Recorder)
KERNEL(ring, RingRecorder)
KERNEL(sampled, SampledRecorder<8>)
KERNEL(statistics, StatisticsRecorder)
