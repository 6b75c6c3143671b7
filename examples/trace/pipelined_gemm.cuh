// A warp-specialised GEMM for sm_90a. One warp fills a ring of stages by TMA, and two warpgroups
// empty it with wgmma. Tiles are 128 by Width, and the size is a multiple of 2048.
#pragma once

#include <cukiln/trace.cuh>

#include "hopper.cuh"

template <int Width>
struct PipelinedGemm {
  static constexpr int height = 128;
  static constexpr int stages = 4;
  static constexpr int stage_bytes = (height + Width) * row_bytes;
  static constexpr int consumer_warps = 8;
  static constexpr int threads = 32 * (consumer_warps + 1);

  int tiles() const { return product.size / height * (product.size / Width); }

  dim3 grid() const {
    int sms = 0;
    check(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    return dim3(tiles() < sms ? tiles() : sms);
  }

  // Of each warp, at most.
  unsigned spans() const {
    return (tiles() / grid().x + 1) * (3 * product.size / tile_depth + 3) + 1;
  }

  // ShowsCopies adds a span from each copy's start until the first consumer sees its data.
  template <class Recorder, bool ShowsCopies = false, class Buffer>
  void launch(Buffer buffer) const;

  Product<__half> product;
};

template <int Width, class Recorder, bool ShowsCopies, class Buffer>
__global__ void __launch_bounds__(PipelinedGemm<Width>::threads, 1)
    pipelined_gemm(const __grid_constant__ CUtensorMap a, const __grid_constant__ CUtensorMap b,
                   float* c, int size, Buffer buffer) {
  using Gemm = PipelinedGemm<Width>;
  extern __shared__ char tiles[];
  __shared__ Barrier full[Gemm::stages];
  __shared__ Barrier empty[Gemm::stages];
  [[maybe_unused]] __shared__ cukiln::trace::Start copy_starts[Gemm::stages];
  Recorder recorder(buffer);
  CUKILN_TRACE_SPAN(recorder, "whole kernel");
  if (threadIdx.x < Gemm::stages) {
    full[threadIdx.x].set_up(1);
    empty[threadIdx.x].set_up(Gemm::consumer_warps);
  }
  __syncthreads();
  const unsigned first_stage = (shared_address(tiles) + 1023) / 1024 * 1024;
  const int warp = __shfl_sync(~0U, threadIdx.x / 32, 0);
  const int lane = threadIdx.x % 32;
  const int columns = size / Width;
  const int tile_count = size / Gemm::height * columns;
  // Tiles that run together share a band of rows, and so the cache.
  constexpr int band = 16;
  const auto row_of = [&](int tile) {
    return (tile / (band * columns) * band + tile % band) * Gemm::height;
  };
  const auto column_of = [&](int tile) { return tile / band % columns * Width; };
  unsigned stage = 0;
  unsigned phase = 0;
  const auto advance = [&] {
    if (++stage < Gemm::stages) return;
    stage = 0;
    phase ^= 1;
  };

  if (warp == Gemm::consumer_warps) {
    CUKILN_TRACE_ROLE(recorder, "producer");
    for (int tile = blockIdx.x; tile < tile_count; tile += gridDim.x) {
      const int row = row_of(tile);
      const int column = column_of(tile);
      for (int k = 0; k < size; k += tile_depth, advance()) {
        {
          CUKILN_TRACE_SPAN(recorder, "wait for a free stage");
          empty[stage].wait(phase ^ 1);
        }
        CUKILN_TRACE_SPAN(recorder, "start copies");
        if (is_elected_lane()) {
          if constexpr (ShowsCopies) copy_starts[stage] = recorder.begin();
          const unsigned to = first_stage + stage * Gemm::stage_bytes;
          full[stage].arrive_and_expect(Gemm::stage_bytes);
          copy_tile(to, a, k, row, full[stage]);
          copy_tile(to + Gemm::height * row_bytes, b, k, column, full[stage]);
        }
      }
    }
    return;
  }

  CUKILN_TRACE_ROLE(recorder, "consumer");
  for (int tile = blockIdx.x; tile < tile_count; tile += gridDim.x) {
    float sums[Width / 2] = {};
    for (int k = 0; k < size; k += tile_depth, advance()) {
      {
        CUKILN_TRACE_SPAN(recorder, "wait for data");
        full[stage].wait(phase);
      }
      if constexpr (ShowsCopies) {
        if (warp == 0) CUKILN_TRACE_END(recorder, "stage filling", copy_starts[stage]);
      }
      {
        CUKILN_TRACE_SPAN(recorder, "wgmma");
        const unsigned from = first_stage + stage * Gemm::stage_bytes;
        const auto left = matrix_descriptor(from + warp / 4 * 64 * row_bytes);
        const auto right = matrix_descriptor(from + Gemm::height * row_bytes);
        before_products();
        // A descriptor counts in 16 bytes, and a product takes 32 of each row.
#pragma unroll
        for (int at = 0; at < row_bytes / 16; at += 2) start_product(sums, left + at, right + at);
        wait_for_products();
      }
      if (lane == 0) empty[stage].arrive();
    }
    CUKILN_TRACE_SPAN(recorder, "store", tile);
    float* to = c + (row_of(tile) + warp * 16 + lane / 4) * size + column_of(tile) + lane % 4 * 2;
#pragma unroll
    for (int i = 0; i < Width / 2; i += 2)
      *reinterpret_cast<float2*>(to + i / 2 % 2 * 8 * size + i / 4 * 8) = {sums[i], sums[i + 1]};
  }
}

template <int Width>
template <class Recorder, bool ShowsCopies, class Buffer>
void PipelinedGemm<Width>::launch(Buffer buffer) const {
  constexpr int shared_bytes = stages * stage_bytes + 1024;
  const auto kernel = pipelined_gemm<Width, Recorder, ShowsCopies, Buffer>;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  kernel<<<grid(), threads, shared_bytes>>>(tensor_map(product.a.data(), product.size, height),
                                            tensor_map(product.b.data(), product.size, Width),
                                            product.c.data(), product.size, buffer);
  check(cudaGetLastError());
}
