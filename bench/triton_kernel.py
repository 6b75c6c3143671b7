"""Compiles a Triton kernel whose longest stage is LLVM's optimiser. Needs no GPU.

Usage: python triton_kernel.py [STEPS]
"""

import hashlib
import sys

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource


@triton.jit  # type: ignore[misc]
def sines(x, out, STEPS: tl.constexpr, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    """Each element of each step inlines the math library's sine, which only LLVM sees."""
    offsets = tl.arange(0, BLOCK)
    value = tl.load(x + offsets)
    for _ in tl.static_range(STEPS):
        value = tl.extra.cuda.libdevice.sin(value)
    tl.store(out + offsets, value)


def compile_kernel(steps: int) -> bytes:
    signature = {"x": "*fp32", "out": "*fp32", "STEPS": "constexpr", "BLOCK": "constexpr"}
    source = ASTSource(sines, signature, {"STEPS": steps, "BLOCK": 1024})
    return bytes(triton.compile(source, target=GPUTarget("cuda", 80, 32)).asm["cubin"])


if __name__ == "__main__":
    cubin = compile_kernel(int(sys.argv[1]) if len(sys.argv) > 1 else 6)
    print("cubin", hashlib.sha256(cubin).hexdigest())
