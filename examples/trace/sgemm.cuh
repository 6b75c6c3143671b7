// A tiled SGEMM with spans in its main loop. Tiles are 64 by 64 by Depth, and the size is a
// multiple of 64.
#pragma once

#include <cukiln/trace.cuh>

#include "device_array.hpp"

constexpr int sgemm_tile = 64;
constexpr int sgemm_threads = 256;

template <int Depth>
struct Sgemm {
  static constexpr int threads = sgemm_threads;

  dim3 grid() const { return dim3(product.size / sgemm_tile * (product.size / sgemm_tile)); }
  // Of each warp.
  unsigned spans() const { return 2 * product.size / Depth + 1; }

  template <class Recorder, class Buffer>
  void launch(Buffer buffer) const;

  Product<float> product;
};

template <int Depth>
__device__ __forceinline__ void load_tile(float (&to)[Depth][sgemm_tile + 4], const float* from,
                                          int size, int k) {
#pragma unroll
  for (int i = threadIdx.x; i < sgemm_tile * Depth; i += sgemm_threads)
    to[i % Depth][i / Depth] = from[i / Depth * size + i % Depth + k];
}

// With no number of blocks, spans can tip ptxas into fewer registers and slower code.
template <int Depth, class Recorder, class Buffer>
__global__ void __launch_bounds__(sgemm_threads, 4)
    sgemm(const float* a, const float* b, float* c, int size, Buffer buffer) {
  __shared__ __align__(16) float left[Depth][sgemm_tile + 4];
  __shared__ __align__(16) float right[Depth][sgemm_tile + 4];
  __builtin_assume(threadIdx.x < sgemm_threads);
  Recorder recorder(buffer);
  CUKILN_TRACE_SPAN(recorder, "whole kernel");
  const int first_row = blockIdx.x / (size / sgemm_tile) * sgemm_tile;
  const int first_column = blockIdx.x % (size / sgemm_tile) * sgemm_tile;
  const int row = threadIdx.x / 16 * 4;
  const int column = threadIdx.x % 16 * 4;
  float sums[4][4] = {};
  for (int k = 0; k < size; k += Depth) {
    {
      CUKILN_TRACE_SPAN(recorder, "load");
      load_tile(left, a + first_row * size, size, k);
      load_tile(right, b + first_column * size, size, k);
    }
    __syncthreads();
    {
      CUKILN_TRACE_SPAN(recorder, "multiply");
#pragma unroll
      for (int step = 0; step < Depth; ++step) {
        const float4 down = *reinterpret_cast<const float4*>(&left[step][row]);
        const float4 across = *reinterpret_cast<const float4*>(&right[step][column]);
        const float of_rows[] = {down.x, down.y, down.z, down.w};
        const float of_columns[] = {across.x, across.y, across.z, across.w};
#pragma unroll
        for (int i = 0; i < 16; ++i) sums[i / 4][i % 4] += of_rows[i / 4] * of_columns[i % 4];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 16; ++i)
    c[(first_row + row + i / 4) * size + first_column + column + i % 4] = sums[i / 4][i % 4];
}

template <int Depth>
template <class Recorder, class Buffer>
void Sgemm<Depth>::launch(Buffer buffer) const {
  sgemm<Depth, Recorder><<<grid(), threads>>>(product.a.data(), product.b.data(), product.c.data(),
                                              product.size, buffer);
  check(cudaGetLastError());
}
