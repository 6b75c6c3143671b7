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


def kernel(value, main=False):
    text = f"""\
// Version {value}.
#include "lib.cuh"

namespace {{ __global__ void bump(int* p) {{ lib::hidden = lib::helper(*p) + {value}; }} }}
__global__ void fill(int* p) {{ p[threadIdx.x] = TWICE({value}) + __LINE__; }}
void launch(int* p) {{ fill<<<1, 1>>>(p); bump<<<1, 1>>>(p); }}
"""
    return text + (f'int main() {{ printf("%d\\n", {value}); }}\n' if main else "")
