// The kernel whose calls the guides follow: one warp multiplies two tiles on the tensor cores.
#include <cute/tensor.hpp>

using namespace cute;

__global__ void multiply(const half_t* a, const half_t* b, float* c) {
  MMA_Atom<SM80_16x8x8_F32F16F16F32_TN> atom;
  Tensor mine_of_a = make_tensor(a + 4 * threadIdx.x, Shape<_4>{});
  Tensor mine_of_b = make_tensor(b + 2 * threadIdx.x, Shape<_2>{});
  Tensor mine_of_c = make_tensor(c + 4 * threadIdx.x, Shape<_4>{});
  Tensor left = make_fragment_like(mine_of_a);
  Tensor right = make_fragment_like(mine_of_b);
  Tensor product = make_fragment_like(mine_of_c);
  copy(mine_of_a, left);
  copy(mine_of_b, right);
  clear(product);
  gemm(atom, left, right, product);
  copy(product, mine_of_c);
}
