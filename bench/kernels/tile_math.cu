#include <cuda_tile.h>

namespace ct = cuda::tiles;

// Each block stores scalar + 1 to its tile of S elements.
template <int S>
__tile_global__ void tile_math(float* output, int size, float scalar) {
  using Strides = ct::extents<unsigned, CUKILN_STRIDES(output)>;
  const ct::layout_strided_mapping mapping{ct::extents{size}, Strides{}};
  const ct::partition_view tiles{ct::tensor_span{output, mapping}, ct::shape<S>{}};
  tiles.store_masked(ct::full<ct::tile<float, ct::shape<S>>>(scalar) + 1.0f, ct::bid().x);
}
