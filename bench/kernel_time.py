"""Results and run time of each benchmark kernel, built by nvcc and by cukiln.

Needs an sm_90 GPU and PyTorch. Usage: python -m bench.kernel_time [--tilelang FOLDER]
FOLDER holds gemm_*.cu from TileLang 2025, and its headers in src/ and cutlass/.
"""

import argparse
import ctypes
import os
import statistics
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch

from bench import tools, workloads
from bench.harness import Bench

ROUNDS = 41
LAUNCHES = 20
EPILOGUES: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "none": lambda x: x,
    "relu": torch.relu,
    "double": lambda x: 2 * x,
}


@dataclass
class Kernel:
    name: str
    text: str
    size: str
    epilogue: str = "none"
    flags: Sequence[str] = ()
    includes: Sequence[Path] = workloads.TILEGEN_INCLUDES
    from_tilelang: bool = False  # Then B is K by N, and C is half.


def benchmark_kernels(tilelang: Path | None) -> list[Kernel]:
    def generated(name: str, i: int, text: str, flags: Sequence[str] = ()) -> Kernel:
        return Kernel(f"{name} #{i}", text, workloads.size_of(i), workloads.epilogue_of(i), flags)

    kernels = [
        generated(tile, i, workloads.tilegen(i, tile))
        for tile in workloads.TILE_SHAPES
        for i in range(6)
    ]
    for i in range(5):
        kernels.append(generated("plain", i, workloads.tilegen(i, plain=True)))
        kernels.append(generated("fast math", i, workloads.tilegen(i), ["--use_fast_math"]))
        kernels.append(
            Kernel(f"hand-written #{i}", workloads.hand_written(i), workloads.size_of(i))
        )
    if tilelang:
        includes = [tilelang / "src", tilelang / "cutlass"]
        for path in sorted(tilelang.glob("gemm_*.cu")):
            size = f"{path.stem.removeprefix('gemm_')}x1024x1024"
            name = f"TileLang {path.stem}"
            kernels.append(Kernel(name, path.read_text(), size, "none", (), includes, True))
    return kernels


def build(bench: Bench, kernel: Kernel, launcher: Sequence[Path | str]) -> Path:
    source = bench.write(kernel.text)
    command = [*workloads.shared_library(source, kernel.includes, arch=90), *kernel.flags]
    if kernel.from_tilelang:  # Generated for sm_89, and its headers choose their code by this.
        command = [*workloads.shared_library(source, kernel.includes), "-arch=compute_89"]
    bench.run([*launcher, bench.nvcc, *command])
    return source.with_suffix(".so")


class Problem:
    """Small integers make every sum exact, so the comparison needs no tolerance."""

    def __init__(self, kernel: Kernel) -> None:
        m, n, k = map(int, kernel.size.split("x"))
        a = torch.randint(-2, 3, (m, k), device="cuda").half()
        b = torch.randint(-2, 3, (n, k), device="cuda").half()
        self._expected = EPILOGUES[kernel.epilogue](a.double() @ b.double().T)
        b = b.T.contiguous() if kernel.from_tilelang else b
        kind = torch.half if kernel.from_tilelang else torch.float
        self._matrices = a, b, torch.empty((m, n), device="cuda", dtype=kind)

    def launch(self, library: ctypes.CDLL) -> int:
        addresses = [matrix.data_ptr() for matrix in self._matrices]
        addresses.append(torch.cuda.current_stream().cuda_stream)
        return int(library.call(*map(ctypes.c_void_p, addresses)))

    def is_solved_by(self, library: ctypes.CDLL) -> bool:
        product = self._matrices[2].fill_(float("nan"))
        return self.launch(library) == 0 and torch.equal(product.double(), self._expected)


def compare(kernel: Kernel, libraries: Sequence[Path]) -> tuple[bool, list[float]]:
    """Whether every library gives the exact product, and its microseconds for one launch."""
    problem = Problem(kernel)
    right = True
    graphs = []
    for path in libraries:
        library = ctypes.CDLL(str(path))
        if kernel.from_tilelang:
            library.init()
        right &= problem.is_solved_by(library)
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[-1]):
            for _ in range(LAUNCHES):
                problem.launch(library)
    times: list[list[float]] = [[] for _ in graphs]
    for _ in range(ROUNDS):
        for graph, samples in zip(graphs, times, strict=True):
            start, end = torch.cuda.Event(True), torch.cuda.Event(True)
            start.record()
            graph.replay()
            end.record()
            end.synchronize()
            samples.append(1000 * start.elapsed_time(end) / LAUNCHES)
    return right, [statistics.median(samples) for samples in times]


def main() -> int:
    parser = argparse.ArgumentParser(description="Compare kernels built by nvcc and by cukiln.")
    parser.add_argument("--tilelang", type=Path)
    kernels = benchmark_kernels(parser.parse_args().tilelang)
    with Bench(tools.default_nvcc()) as bench, ThreadPoolExecutor(os.cpu_count()) as pool:
        bench.environment["CUKILN_SHARED_CALLS"] = "1"
        theirs = pool.map(lambda kernel: build(bench, kernel, []), kernels)
        ours = pool.map(lambda kernel: build(bench, kernel, [tools.CUKILN]), kernels)
        pairs = list(zip(theirs, ours, strict=True))
        log = (bench.folder / "log").read_text().splitlines()
        print(torch.cuda.get_device_name())
        print("| kernel | linked | exact result | nvcc | cukiln | change | nvcc again |")
        all_right = True
        for kernel, (reference, own) in zip(kernels, pairs, strict=True):
            linked = any(str(own) in line and "linked " in line for line in log)
            right, (first, second, again) = compare(kernel, [reference, own, reference])
            all_right &= right
            print(
                f"| {kernel.name} | {linked} | {right} | {first:.1f} us | {second:.1f} us "
                f"| {second / first - 1:+.2%} | {again / first - 1:+.2%} |"
            )
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
