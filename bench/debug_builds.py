"""Debug builds and `calls`, against plain `nvcc -O3` on the same command line."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

from bench import tools
from bench.harness import Bench

GIBIBYTE = 1 << 30
EXAMPLES = {"48": "sm_90a", "59": "sm_90", "72a": "sm_100a", "79c": "sm_120a"}
REPORTED_FLAGS = [
    "-std=c++17",
    "--expt-relaxed-constexpr",
    "-DNDEBUG",
    "-DCUTLASS_ENABLE_TENSOR_CORE_MMA=1",
    "-DCUTLASS_ENABLE_GDC_FOR_SM100=1",
    "-ftemplate-backtrace-limit=0",
    "-Xcompiler=-fPIE",
    "-Xcompiler=-Wconversion",
    "-Xcompiler=-fno-strict-aliasing",
]


def example_command(checkout: Path, name: str) -> list[str]:
    source = next(checkout.glob(f"examples/{name[:2]}_*/{name if name != '59' else ''}*.cu"))
    folders = [checkout / part for part in ("include", "tools/util/include", "examples/common")]
    includes = [f"-I{folder}" for folder in folders]
    target = f"-arch={EXAMPLES[name]}"
    return [*includes, *REPORTED_FLAGS, target, "-lcuda", "-o", "example", str(source)]


def measure(arguments: list[str]) -> Iterator[str]:
    with Bench(tools.default_nvcc()) as bench:
        with bench.watch_memory(1) as their_memory:
            theirs = bench.plain(["-O3", *arguments])
        with bench.watch_memory(1) as our_memory:
            ours = bench.run([tools.CUKILN, "debug", bench.nvcc, *arguments])
        log = json.loads((bench.folder / "log").read_text())
        if log["outcome"] != "compiled":
            raise RuntimeError(f"the build fell back to nvcc: {log['reason']}")
        yield f"{theirs:.0f} s | {ours:.0f} s | {ours / theirs:.2f}x"
        yield f"{max(their_memory) / GIBIBYTE:.1f} GiB | {max(our_memory) / GIBIBYTE:.1f} GiB"
        yield "; ".join(note for note in log["notes"] if "functions stay" in note)

        question = [str(bench.nvcc), *arguments]
        first = bench.run([tools.CUKILN, "calls", "--json", "calls.json", *question])
        tree = json.loads((bench.folder / "calls.json").read_text())
        call = next(call for function in tree["functions"] for call in function["calls"])
        places = [["--at", f"{call['file']}:{call['line']}"], []]
        again = [
            min(bench.run([tools.CUKILN, "calls", *at, *question]) for _ in range(3))
            for at in places
        ]
        yield f"{first:.1f} s | {again[0]:.3f} s | {again[1]:.3f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cutlass", type=Path, help="a checkout of CUTLASS")
    parser.add_argument("--examples", nargs="+", choices=EXAMPLES, default=list(EXAMPLES))
    parser.add_argument("arguments", nargs="*", help="after --: nvcc's, with absolute paths")
    options = parser.parse_args()
    if bool(options.cutlass) == bool(options.arguments):
        parser.error("give either --cutlass, or nvcc's arguments after --")
    commands = {"given": options.arguments}
    if options.cutlass:
        checkout = options.cutlass.resolve()
        commands = {name: example_command(checkout, name) for name in options.examples}
    print("| | -O3 | debug | ratio | -O3's memory | debug's | shrinking", end="")
    print(" | calls, after the build | --at again | the tree again |")
    for name, arguments in commands.items():
        print(f"| {name} | {' | '.join(measure(arguments))} |", flush=True)


if __name__ == "__main__":
    main()
