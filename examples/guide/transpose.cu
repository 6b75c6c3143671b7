// The program that the guides step through: it transposes a small CuTe tensor of half values.
#include <cute/tensor.hpp>

using namespace cute;

__global__ void transpose(half_t* out) {
  __shared__ half_t room[4 * 8];
  Tensor tile = make_tensor(make_smem_ptr(room), Layout<Shape<_4, _8>, Stride<_8, _1>>{});
  Tensor result = make_tensor(make_gmem_ptr(out), Layout<Shape<_8, _4>, Stride<_4, _1>>{});
  const int row = threadIdx.x;
  for (int column = 0; column < 8; ++column) tile(row, column) = half_t(row + column / 8.0F);
  __syncthreads();
  copy(tile(row, _), result(_, row));
  __syncthreads();
}

int main() {
  half_t* out = nullptr;
  cudaMalloc(&out, 8 * 4 * sizeof(half_t));
  transpose<<<1, 4>>>(out);
  return cudaDeviceSynchronize();
}
