// The second file of the guides' build.
#include <cuda_fp16.h>

__global__ void gelu(__half* values) {
  const float x = __half2float(values[threadIdx.x]);
  values[threadIdx.x] = __float2half(x * normcdff(x));
}
