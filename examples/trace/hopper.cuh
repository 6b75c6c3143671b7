// The barriers, TMA copies and wgmma of sm_90a, as far as the pipelined GEMM needs them.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>
#include <cuda_fp16.h>

#include "device_array.hpp"

// A tile's rows are 64 halves, which is one 128-byte swizzle.
constexpr int tile_depth = 64;
constexpr int row_bytes = 128;

inline CUtensorMap tensor_map(__half* matrix, int size, int rows) {
  void* encode = nullptr;
  check(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000,
                                         cudaEnableDefault, nullptr));
  const cuuint64_t sizes[] = {static_cast<cuuint64_t>(size), static_cast<cuuint64_t>(size)};
  const cuuint64_t pitch = size * sizeof(__half);
  const cuuint32_t box[] = {tile_depth, static_cast<cuuint32_t>(rows)};
  const cuuint32_t steps[] = {1, 1};
  CUtensorMap map;
  const CUresult status = reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, matrix, sizes, &pitch, box, steps,
      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  check(status == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue);
  return map;
}

__device__ __forceinline__ unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

// True in one lane. Unlike a test of the lane's number, it lets ptxas keep a copy's operands
// uniform.
__device__ __forceinline__ bool is_elected_lane() {
  unsigned elected;
  asm volatile("{ .reg .pred one; elect.sync _|one, 0xffffffff; selp.u32 %0, 1, 0, one; }"
               : "=r"(elected));
  return elected != 0;
}

struct Barrier {
  __device__ __forceinline__ void set_up(unsigned arrivals) {
    asm volatile(
        "mbarrier.init.shared::cta.b64 [%0], %1; fence.proxy.async;" ::"r"(shared_address(this)),
        "r"(arrivals)
        : "memory");
  }

  __device__ __forceinline__ void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory");
  }

  __device__ __forceinline__ void arrive_and_expect(unsigned bytes) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
        "r"(bytes)
        : "memory");
  }

  __device__ __forceinline__ void wait(unsigned parity) {
    asm volatile(
        "{ .reg .pred done; again: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1; @!done "
        "bra again; }" ::"r"(shared_address(this)),
        "r"(parity)
        : "memory");
  }

  unsigned long long state;
};

__device__ __forceinline__ void copy_tile(unsigned to, const CUtensorMap& map, int k, int row,
                                          Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.tile.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3}], [%4];" ::"r"(to),
      "l"(&map), "r"(k), "r"(row), "r"(shared_address(&barrier))
      : "memory");
}

// Groups of eight rows lie 1024 bytes apart, and mode 1 is the 128-byte swizzle.
__device__ __forceinline__ unsigned long long matrix_descriptor(unsigned address) {
  return (address & 0x3ffffU) >> 4 | 1ULL << 16 | 64ULL << 32 | 1ULL << 62;
}

#define SUMS_8(i)                                                                            \
  "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3]), "+f"(sums[i + 4]), \
      "+f"(sums[i + 5]), "+f"(sums[i + 6]), "+f"(sums[i + 7])
#define SUMS_64(i)                                                                          \
  SUMS_8(i), SUMS_8(i + 8), SUMS_8(i + 16), SUMS_8(i + 24), SUMS_8(i + 32), SUMS_8(i + 40), \
      SUMS_8(i + 48), SUMS_8(i + 56)
#define TEN_OPERANDS(tens)                                                                \
  "%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, %" #tens "5, %" #tens \
  "6, %" #tens "7, %" #tens "8, %" #tens "9, "
#define SIXTY_OPERANDS \
  TEN_OPERANDS() TEN_OPERANDS(1) TEN_OPERANDS(2) TEN_OPERANDS(3) TEN_OPERANDS(4) TEN_OPERANDS(5)

// Adds the product of 64 rows of A and 128 rows of B, 16 deep.
__device__ __forceinline__ void start_product(float (&sums)[64], unsigned long long a,
                                              unsigned long long b) {
  asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {" SIXTY_OPERANDS
               "%60, %61, %62, %63}, %64, %65, 1, 1, 1, 0, 0;"
               : SUMS_64(0)
               : "l"(a), "l"(b));
}

// The same with 256 rows of B.
__device__ __forceinline__ void start_product(float (&sums)[128], unsigned long long a,
                                              unsigned long long b) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16 {" SIXTY_OPERANDS TEN_OPERANDS(6)
          TEN_OPERANDS(7) TEN_OPERANDS(8) TEN_OPERANDS(9) TEN_OPERANDS(10) TEN_OPERANDS(
              11) "%120, %121, %122, %123, %124, %125, %126, %127}, %128, %129, 1, 1, 1, 0, 0;"
      : SUMS_64(0), SUMS_64(64)
      : "l"(a), "l"(b));
}

__device__ __forceinline__ void before_products() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void wait_for_products() {
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
}
