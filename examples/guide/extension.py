"""Builds a PyTorch extension whose kernel multiplies by the given factor. Needs no GPU."""

import sys

from torch.utils.cpp_extension import load_inline

factor = int(sys.argv[1])
kernel = f"__global__ void scale(float* values) {{ values[threadIdx.x] *= {factor}; }}"
load_inline(f"scale_{factor}", "", kernel, no_implicit_headers=True, is_python_module=False)
print("built", f"scale_{factor}")
