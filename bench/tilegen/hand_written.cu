// The same GEMM as a person would write it: named sizes, a helper, and a tensor passed by
// reference.
#include <tensors.cuh>

constexpr int M = 2048, N = 2048, K = 1024;
constexpr int BM = 128, BN = 128, BK = 32, THREADS = 128;

template <int Rows>
__device__ void load_tile(tiles::half* tile, const tiles::half* matrix) {
  constexpr int chunks = BK / 8;
#pragma unroll
  for (int i = 0; i < Rows * chunks / THREADS; ++i) {
    const int row = (i * THREADS + threadIdx.x) / chunks, column = threadIdx.x % chunks * 8;
    tiles::copy_async(tile + tiles::shared_offset<BK>(row, column), matrix + row * K + column);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS)
    main_kernel(const tiles::half* A, const tiles::half* B, float* C) {
  __shared__ __align__(1024) tiles::half a[BM * BK], b[BN * BK];
  auto sums = cute::make_tensor<float>(cute::Int<BM * BN / THREADS>{});
  cute::clear(sums);

  for (int k = 0; k < K; k += BK) {
    __syncthreads();
    load_tile<BM>(a, A + blockIdx.y * BM * K + k);
    load_tile<BN>(b, B + blockIdx.x * BN * K + k);
    tiles::commit_copies();
    tiles::wait_copies<0>();
    __syncthreads();
    tiles::gemm_into<BM, BN, BK>(a, b, sums);
  }

  constexpr int row_tiles = BM / 32;
  const int warp = threadIdx.x / 32, lane = threadIdx.x % 32;
#pragma unroll
  for (int v = 0; v < BM * BN / THREADS; ++v) {
    const int row = v / 4 % row_tiles * 32 + warp % 2 * 16 + lane / 4 + v % 4 / 2 * 8;
    const int column = v / 4 / row_tiles * 16 + warp / 2 * 8 + lane % 4 * 2 + v % 2;
    C[(blockIdx.y * BM + row) * N + blockIdx.x * BN + column] = sums(v);
  }
}

extern "C" int call(const tiles::half* A, const tiles::half* B, float* C, cudaStream_t stream) {
  main_kernel<<<dim3(N / BN, M / BM), THREADS, 0, stream>>>(A, B, C);
  return cudaGetLastError();
}
