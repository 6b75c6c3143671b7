#include <cute/tensor.hpp>

// One thread copies a Rows by Columns matrix to one with other strides.
template <int Rows, int Columns>
__global__ void transpose(float* output, const float* input) {
  using namespace cute;
  const Shape<Int<Rows>, Int<Columns>> shape;
  copy(make_tensor(input, shape), make_tensor(output, shape, make_stride(CUKILN_STRIDES(output))));
}
