"""An ordinary TileLang program, which knows nothing of cukiln: it compiles GEMMs of several sizes.

Usage: tilelang_gemm.py ARCH FOLDER K...     Each kernel's CUDA source is saved as FOLDER/gemm_K.cu.
"""

import sys
from pathlib import Path
from typing import Any

import tilelang
import tilelang.language as T

M = N = 1024


def gemm(k: int) -> Any:
    @T.prim_func  # type: ignore[misc]
    def main(
        A: T.Tensor((M, k), "float16"),  # type: ignore[valid-type]
        B: T.Tensor((k, N), "float16"),  # type: ignore[valid-type]
        C: T.Tensor((M, N), "float16"),  # type: ignore[valid-type]
    ) -> None:
        with T.Kernel(N // 128, M // 128, threads=128) as (column, row):
            a = T.alloc_shared((128, 32), "float16")
            b = T.alloc_shared((32, 128), "float16")
            c = T.alloc_fragment((128, 128), "float")
            T.clear(c)
            for step in T.Pipelined(k // 32, num_stages=3):
                T.copy(A[row * 128, step * 32], a)
                T.copy(B[step * 32, column * 128], b)
                T.gemm(a, b, c)
            T.copy(c, C[row * 128, column * 128])

    return main


def compile_to_source(k: int, arch: str) -> str:
    target = tilelang.tvm.target.Target({"kind": "cuda", "arch": arch})
    try:
        return str(tilelang.compile(gemm(k), target=target).get_kernel_source())
    except RuntimeError as error:
        # With no GPU, the releases of 2025 fail once they have built the library, and quote its
        # source in the error.
        message, _, source = str(error).partition("\n")
        if not message.startswith("Initialization failed"):
            raise
        return source


if __name__ == "__main__":
    for size in sys.argv[3:]:
        Path(sys.argv[2], f"gemm_{size}.cu").write_text(compile_to_source(int(size), sys.argv[1]))
