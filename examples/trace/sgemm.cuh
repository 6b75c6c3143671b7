// A tiled SGEMM with spans in its main loop. The size is a multiple of 64.
#pragma once

#include <cukiln/trace.cuh>

#include "device_array.hpp"

struct Sgemm {
  static constexpr int tile = 64;
  static constexpr int depth = 16;
  static constexpr int threads = 256;

  dim3 grid() const { return dim3(product.size / tile * (product.size / tile)); }
  // Of each warp.
  unsigned spans() const { return 3 * product.size / depth + 2; }

  template <class Recorder, class Buffer>
  void launch(Buffer buffer) const;

  Product<float> product;
};

__device__ __forceinline__ void load_tile(float (&to)[Sgemm::depth][Sgemm::tile + 1],
                                          const float* from, int size) {
#pragma unroll
  for (int i = threadIdx.x; i < Sgemm::tile * Sgemm::depth; i += Sgemm::threads)
    to[i % Sgemm::depth][i / Sgemm::depth] = from[i / Sgemm::depth * size + i % Sgemm::depth];
}

template <class Recorder, class Buffer>
__global__ void __launch_bounds__(Sgemm::threads)
    sgemm(const float* a, const float* b, float* c, int size, Buffer buffer) {
  __shared__ float left[Sgemm::depth][Sgemm::tile + 1];
  __shared__ float right[Sgemm::depth][Sgemm::tile + 1];
  __builtin_assume(threadIdx.x < Sgemm::threads);
  Recorder recorder(buffer);
  CUKILN_TRACE_SPAN(recorder, "whole kernel");
  const int first_row = blockIdx.x * Sgemm::tile / size * Sgemm::tile;
  const int first_column = blockIdx.x * Sgemm::tile % size;
  const int row = threadIdx.x / 16;
  const int column = threadIdx.x % 16;
  float sums[4][4] = {};
  for (int k = 0; k < size; k += Sgemm::depth) {
    {
      CUKILN_TRACE_SPAN(recorder, "load A");
      load_tile(left, a + first_row * size + k, size);
    }
    {
      CUKILN_TRACE_SPAN(recorder, "load B");
      load_tile(right, b + first_column * size + k, size);
    }
    __syncthreads();
    {
      CUKILN_TRACE_SPAN(recorder, "multiply");
#pragma unroll
      for (int step = 0; step < Sgemm::depth; ++step) {
#pragma unroll
        for (int i = 0; i < 16; ++i)
          sums[i / 4][i % 4] += left[step][row + i / 4 * 16] * right[step][column + i % 4 * 16];
      }
    }
    __syncthreads();
  }
  CUKILN_TRACE_SPAN(recorder, "store");
  c += (first_row + row) * size + first_column + column;
#pragma unroll
  for (int i = 0; i < 16; ++i) c[i / 4 * 16 * size + i % 4 * 16] = sums[i / 4][i % 4];
}

template <class Recorder, class Buffer>
void Sgemm::launch(Buffer buffer) const {
  sgemm<Recorder><<<grid(), threads>>>(product.a.data(), product.b.data(), product.c.data(),
                                       product.size, buffer);
  check(cudaGetLastError());
}
