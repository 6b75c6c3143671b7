// The tile library's products for kernels that keep their sums in a CuTe tensor.
#pragma once

#include <tiles.cuh>

namespace tiles {

template <int M, int N, int K, class Sums>
__device__ __forceinline__ void gemm_into(half* a, half* b, Sums& sums) {
  gemm<M, N, K>(a, b, sums.data());
}

template <int M, int N, int K, class Sums>
__device__ __forceinline__ void gemm_plain_into(half* a, half* b, Sums& sums) {
  gemm_plain<M, N, K>(a, b, sums.data());
}

}  // namespace tiles
