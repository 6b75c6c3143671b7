"""Compiles a few CuTe kernels with nvcc and with cukiln, and prints the times side by side."""

from bench import tools, workloads
from bench.harness import Bench

STORY = (
    ("first kernel, empty store", 0, workloads.TILE_SHAPES[0]),
    ("second kernel", 1, workloads.TILE_SHAPES[0]),
    ("new kernel", 2, workloads.TILE_SHAPES[0]),
    ("another new kernel", 3, workloads.TILE_SHAPES[0]),
    ("new kernel with a new tile shape", 4, workloads.TILE_SHAPES[1]),
)


def main() -> None:
    with Bench(tools.default_nvcc()) as bench:
        names = [name for name, _, _ in STORY]
        commands = [
            workloads.shared_library(
                bench.write(workloads.tilegen(variant, tile)), workloads.TILEGEN_INCLUDES
            )
            for _, variant, tile in STORY
        ]
        print(f"Timing plain nvcc on {len(commands)} kernels; this takes about two minutes.")
        baselines = [bench.plain(command) for command in commands]
        print(f"\n{'':46}{'nvcc':>9}{'cukiln':>11}{'ratio':>9}  reused")
        rows = [*zip(names, commands, baselines, strict=True)]
        for name, command, plain in [*rows, ("the same file again", *rows[-1][1:])]:
            ours = bench.cukiln(command)
            reused = ", ".join(ours.log["reused"]) or ours.log["outcome"].replace("compiled", "")
            ratio = plain / ours.seconds
            print(
                f"{name:46}{plain:7.1f} s{ours.seconds:9.3f} s{ratio:8.1f}x  {reused}", flush=True
            )


if __name__ == "__main__":
    main()
