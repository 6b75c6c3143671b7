"""An ordinary PyTorch program, which knows nothing of cukiln: it builds extensions by load_inline.

Usage: torch_extension.py FOLDER VARIANT...

Each variant has a name, a kernel and a binding of its own. For each it prints a line of JSON: the
seconds that load_inline took, and what the extension computed, on the GPU if there is one.
"""

import json
import sys
import time
from pathlib import Path

import torch
from torch.utils.cpp_extension import load_inline

CUDA_SOURCE = """
#include <torch/extension.h>

template <class T>
__host__ __device__ T formula(T x) { return x * x + T(VARIANT); }

template <class T>
__global__ void kernel_VARIANT(const T* in, T* out, int64_t size) {
  const int64_t i = blockIdx.x * int64_t(blockDim.x) + threadIdx.x;
  if (i < size) out[i] = formula(in[i]);
}

torch::Tensor apply_VARIANT(torch::Tensor input) {
  TORCH_CHECK(input.is_contiguous(), "the input must be contiguous");
  auto output = torch::empty_like(input);
  const int64_t size = input.numel();
  AT_DISPATCH_FLOATING_TYPES(input.scalar_type(), "apply_VARIANT", [&] {
    const scalar_t* in = input.data_ptr<scalar_t>();
    scalar_t* out = output.data_ptr<scalar_t>();
    if (input.is_cuda()) {
      kernel_VARIANT<<<(size + 255) / 256, 256>>>(in, out, size);
    } else {
      for (int64_t i = 0; i < size; ++i) out[i] = formula(in[i]);
    }
  });
  return output;
}
"""


def build_and_run(folder: Path, variant: str) -> dict[str, object]:
    folder.mkdir(parents=True, exist_ok=True)
    start = time.perf_counter()
    module = load_inline(
        f"extension_{variant}",
        f"torch::Tensor apply_{variant}(torch::Tensor input);",
        CUDA_SOURCE.replace("VARIANT", variant),
        functions=[f"apply_{variant}"],
        build_directory=str(folder),
    )
    seconds = time.perf_counter() - start
    values = torch.arange(4.0, device="cuda" if torch.cuda.is_available() else "cpu")
    return {"seconds": seconds, "result": getattr(module, f"apply_{variant}")(values).tolist()}


if __name__ == "__main__":
    for variant in sys.argv[2:]:
        print(json.dumps(build_and_run(Path(sys.argv[1], variant), variant)), flush=True)
