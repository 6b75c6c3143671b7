"""Small sources that many tests share."""

LIBRARY = """\
#pragma once
#include <cstdio>
#define TWICE(x) (2 * (x))
namespace lib {
namespace { __device__ int hidden; }
static __device__ int helper(int x) { return x * hidden; }
template <int N> __device__ __forceinline__ void scale(int* p) { *p *= N; }
}  // namespace lib
"""

# Much of what kernels can share, or that PTX numbers through a module.
MANY_KINDS = """\
#include <cassert>
#include <cstdio>
__device__ int counter = 3;
__constant__ int table[4] = {1, 2, 3, 4};
__managed__ int managed;
__shared__ int both[8];
struct Pair { float a; double b; };
__device__ __noinline__ Pair slow(Pair pair, int* q) { pair.a /= *q; return pair; }
__device__ int add(int x) { return x + 1; }
__device__ int (*functions[1])(int) = {add};
__device__ int unused(int x) { return x; }
__global__ void __launch_bounds__(64, 2)
memory(int* __restrict__ p, const __grid_constant__ Pair z) {
  __shared__ int own[9];
  int local[20];
#pragma unroll 2
  for (int i = 0; i < *p; ++i) local[p[i]] = both[i] = i, own[i] = local[i];
  __syncthreads();
  printf("%d\\n", own[*p] + counter + both[p[3]]);
  assert(z.a);
}
__global__ void maths(float* p, int* q) {
  const Pair pair = slow({*p, 2}, q);
  *p = sinf(pair.a) + table[*q] + pow(pair.b, double(p[1]));
  asm volatile("mov.u32 %0, 1;" : "=r"(*q));
  if (atomicAdd(q, 1)) printf("%d\\n", managed++);
}
namespace { __global__ void hidden(int* p) { *p = functions[*p](2); assert(*p); } }
void launch() { hidden<<<1, 1>>>(nullptr); }
"""


def kernel(value, main=False):
    text = f"""\
// Version {value}.
#include "lib.cuh"

namespace {{ __global__ void bump(int* p) {{ lib::hidden = lib::helper(*p) + {value}; }} }}
__global__ void fill(int* p) {{ p[threadIdx.x] = TWICE({value}) + __LINE__; }}
void launch(int* p) {{ fill<<<1, 1>>>(p); bump<<<1, 1>>>(p); }}
"""
    return text + (f'int main() {{ printf("%d\\n", {value}); }}\n' if main else "")
