"""KernelCompiler's hits and misses, against NVIDIA's compilers run directly."""

import statistics
import subprocess
from pathlib import Path

from bench import tools
from bench.harness import Bench

ROUNDS = 101
SOURCE = tools.ROOT / "bench/kernels/tile_math.cu"
INSTANCE = "auto entry = &tile_math<32>;\n"


def measure(program: Path, from_source: bool) -> list[float]:
    """The seconds of the compilers alone, a miss, a hit in the store and a hit in memory."""
    with Bench(tools.TOOLKITS["newest"]) as bench:
        source = bench.write("#define CUKILN_STRIDES(name) 1\n" + SOURCE.read_text() + INSTANCE)
        flags = ["-std=c++20", "-arch=sm_120", "--enable-tile", "--tilebc"]
        front = bench.run([bench.nvcc, *flags, source, "-o", "k.tilebc"])
        back = bench.run([tools.TILEIRAS, "--gpu-name", "sm_120", "k.tilebc", "-o", "k.cubin"])
        arguments = [str(SOURCE), "tile_math", "32"] if from_source else ["k.tilebc", ""]
        ours = subprocess.check_output(
            [program, *arguments], cwd=bench.folder, env=bench.environment
        )
        return [back + (front if from_source else 0), *map(float, ours.split())]


def main() -> None:
    with Bench(tools.default_nvcc()) as bench:
        program, library = bench.folder / "kernel_cache", tools.ROOT / "build/lib"
        linking = [f"-L{library}", f"-Wl,-rpath,{library}", "-lcukiln", "-o", str(program)]
        bench.run(
            [
                "g++",
                "-O2",
                f"-I{tools.ROOT}/include",
                f"{tools.ROOT}/bench/kernel_cache.cpp",
                *linking,
            ]
        )
        print("| input | the compilers | a miss | added | store hit | ratio | memory hit |")
        for name, from_source in (("Tile C++", True), ("bytecode", False)):
            rounds = [measure(program, from_source) for _ in range(ROUNDS)]
            theirs, miss, stored, memory = map(statistics.median, zip(*rounds, strict=True))
            added = statistics.median(one[1] / one[0] - 1 for one in rounds)
            print(f"| {name} | {theirs:.3f} s | {miss:.3f} s | {added:+.1%}", end="")
            print(f" | {stored * 1e3:.2f} ms | {theirs / stored:.0f}x | {memory * 1e9:.0f} ns |")


if __name__ == "__main__":
    main()
