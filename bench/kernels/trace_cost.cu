// What tracing costs, as one JSON object. bench/tracer.py builds this once for each tracer:
// -DRECORDER=NAME for one of cukiln's, or -DIKP for whichever intra-kernel-profiler is found first.
#include <algorithm>
#include <chrono>
#include <filesystem>

#include <cukiln/trace.cuh>
#include <cukiln/trace_session.hpp>

#ifdef IKP

#include <intra_kernel_profiler/intra_kernel_profiler.hpp>

namespace ikp = intra_kernel_profiler::trace;
using Buffer = ikp::GlobalBuffer;
constexpr unsigned events_in_a_warp = 4096;

template <int Warps>
struct Recorder {
  __device__ __forceinline__ explicit Recorder(Buffer given) : buffer(given) {
    IKP_TRACE_CTX_INIT(context);
  }
  __device__ __forceinline__ ~Recorder() { IKP_TRACE_CTX_FLUSH(context, buffer); }

  IKP_TRACE_CTX_TYPE(events_in_a_warp, Warps) context;
  Buffer buffer;
};

template <int Id, class Owner>
struct IkpScope {
  __device__ __forceinline__ explicit IkpScope(Owner& given) : owner(given) {
    IKP_TRACE_REC_B(owner.context, owner.buffer, Id);
  }
  __device__ __forceinline__ ~IkpScope() { IKP_TRACE_REC_E(owner.context, owner.buffer, Id); }

  Owner& owner;
};

// The examples' spans become IKP's.
#undef CUKILN_TRACE_SPAN
#undef CUKILN_TRACE_ROLE
#define CUKILN_TRACE_SPAN(recorder, ...) \
  IkpScope<__COUNTER__, decltype(recorder)> CUKILN_TRACE_JOIN(scope, __LINE__)(recorder)
#define CUKILN_TRACE_ROLE(...)

struct Tracer {
  Tracer(dim3 grid, unsigned threads) { session.init(events_in_a_warp, grid.x * grid.y, threads); }
  Buffer buffer() { return session.global_buffer(); }
  void save(const std::string& path) { session.write_trace(path); }

  ikp::HostSession session;
};

#else

using Buffer = cukiln::trace::Buffer;
template <int Warps>
using Recorder = cukiln::trace::RECORDER;

struct Tracer {
  Tracer(dim3 grid, unsigned threads) : session({cukiln::trace::warps_in(grid, threads), 2048}) {}
  Buffer buffer() { return session.buffer(); }
  void save(const std::string& path) { session.save(path); }

  cukiln::trace::Session session;
};

#endif

#include "../../examples/trace/pipelined_gemm.cuh"
#include "../../examples/trace/sgemm.cuh"

constexpr int pairs = 1024;
constexpr int unrolled = 8;

template <int Warps, bool HasRunTimeIds>
__global__ void __launch_bounds__(32 * Warps, Warps > 1 ? 8 : 1)
    empty_spans(long long* cycles, int rounds, int id, Buffer buffer) {
  Recorder<Warps> recorder(buffer);
  CUKILN_TRACE_SPAN(recorder, "whole kernel");
  __syncthreads();
  const long long start = clock64();
#pragma unroll 1
  for (int round = 0; round < rounds; round += unrolled) {
#pragma unroll
    for (int i = 0; i < unrolled; ++i) {
      if constexpr (HasRunTimeIds) {
#ifdef IKP
        IKP_TRACE_REC_B(recorder.context, recorder.buffer, id + i);
        IKP_TRACE_REC_E(recorder.context, recorder.buffer, id + i);
#else
        CUKILN_TRACE_SPAN(recorder, "with a value", id + i);
#endif
      } else {
        CUKILN_TRACE_SPAN(recorder, "empty");
      }
    }
  }
  __syncthreads();
  if (threadIdx.x == 0) cycles[blockIdx.x] = clock64() - start;
}

template <class Measure>
double median_of(Tracer& tracer, const Measure& measure) {
  std::vector<double> values;
  for (int i = 0; i < 21; ++i) {
    tracer.session.reset();
    values.push_back(measure());
  }
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

// At full occupancy an SM runs 64 warps, and the figure is the SM's cycles for each pair.
template <int Warps, bool HasRunTimeIds>
double cycles_for_a_pair(int blocks, int warps_on_an_sm) {
  Tracer tracer(blocks, 32 * Warps);
  const DeviceArray<long long> cycles{std::vector<long long>(blocks)};
  const int rounds = pairs / 2 - unrolled;
  return median_of(tracer, [&] {
    empty_spans<Warps, HasRunTimeIds>
        <<<blocks, 32 * Warps>>>(cycles.data(), rounds, 20, tracer.buffer());
    const auto all = cycles.read();
    return static_cast<double>(*std::max_element(all.begin(), all.end())) / rounds / warps_on_an_sm;
  });
}

template <class Gemm>
double microseconds_for(const Gemm& gemm) {
  Tracer tracer(gemm.grid(), Gemm::threads);
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  check(cudaEventCreate(&start));
  check(cudaEventCreate(&end));
  const double time = median_of(tracer, [&] {
    // The launch before it keeps the GPU busy while the host sends the one that is timed.
    gemm.template launch<Recorder<Gemm::threads / 32>>(Buffer{});
    check(cudaEventRecord(start));
    gemm.template launch<Recorder<Gemm::threads / 32>>(tracer.buffer());
    check(cudaEventRecord(end));
    check(cudaEventSynchronize(end));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start, end));
    return 1000.0 * milliseconds;
  });
#ifndef IKP
  check(tracer.session.read().dropped() == 0 ? cudaSuccess : cudaErrorAssert);
#endif
  check(gemm.product.is_right() ? cudaSuccess : cudaErrorAssert);
  return time;
}

int main() {
  int sms = 0;
  check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  const double one_warp = cycles_for_a_pair<1, false>(1, 1);
  const double run_time_ids = cycles_for_a_pair<1, true>(1, 1);
  const double full = cycles_for_a_pair<8, false>(8 * sms, 64);
  const double wide = microseconds_for(PipelinedGemm<256>{Product<__half>(4096)});
  const double narrow = microseconds_for(PipelinedGemm<128>{Product<__half>(4096)});
  const Sgemm gemm{Product<float>(2048)};
  const double tiled = microseconds_for(gemm);

  constexpr int blocks = 1024;
  constexpr int rounds = 384;
  Tracer tracer(blocks, 256);
  const DeviceArray<long long> cycles{std::vector<long long>(blocks)};
  empty_spans<8, false><<<blocks, 256>>>(cycles.data(), rounds, 0, tracer.buffer());
  check(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  tracer.save("trace.out");
  const std::chrono::duration<double> writing = std::chrono::steady_clock::now() - start;
  const double bytes =
      static_cast<double>(std::filesystem::file_size("trace.out")) / (blocks * 8 * (rounds + 1));
  std::printf(
      R"({"one_warp": %f, "run_time_ids": %f, "full_occupancy": %f, "wide": %f, "narrow": %f, )"
      R"("sgemm": %f, "write_seconds": %f, "disk_bytes": %f})"
      "\n",
      one_warp, run_time_ids, full, wide, narrow, tiled, writing.count(), bytes);
}
