"""A second machine against nvcc, and a large store against a small one.

Usage: python -m bench.shared_store [--only CASE...] [--baseline KERNELS] [--server nginx|valkey]
docs/shared-store.md gives the method.
"""

import argparse
import contextlib
import json
import os
import random
import shlex
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bench import servers, tools, workloads
from bench.compile_speed import Row
from bench.harness import Bench
from bench.workloads import TILE_SHAPES

SWEEP = [(variant, tile) for variant in range(6) for tile in TILE_SHAPES]
SMALL_KERNEL = "__global__ void k(int* p) {{ *p = {}; }}\n"


class Machine:
    """A store, and a checkout with its own copy of every header."""

    def __init__(self, bench: Bench, name: str, url: str) -> None:
        self.bench, self.checkout = bench, bench.folder / name
        self.includes = [self.checkout / "tilegen", self.checkout / "cutlass"]
        for source, copy in zip(workloads.TILEGEN_INCLUDES, self.includes, strict=True):
            shutil.copytree(source, copy)
        bench.environment |= {"CUKILN_REMOTE": url, "no_proxy": "*"}

    def command(self, variant: int, tile: str) -> list[str]:
        source = self.checkout / f"gemm_{tile}_{variant}.cu"
        source.write_text(workloads.tilegen(variant, tile))
        return workloads.shared_library(source, self.includes)

    def build(self, launcher: Sequence[str | Path], commands: Sequence[list[str]]) -> float:
        lines = "\n".join(map(shlex.join, commands))
        return self.bench.run(["xargs", "-P2", "-L1", *launcher, "nvcc"], lines)

    def log(self) -> list[dict[str, Any]]:
        return [json.loads(line) for line in (self.bench.folder / "log").read_text().splitlines()]


def compare_second_machine(first: Machine, second: Machine, baseline: int) -> Iterator[Row]:
    commands = [second.command(*kernel) for kernel in SWEEP]
    plain = second.build([], commands[:baseline]) * len(SWEEP) / baseline
    times = []
    for _ in range(3):
        second.bench.run([tools.CUKILN, "clear"])
        times.append(second.build([tools.CUKILN], commands))
    if any(line["outcome"] != "hit" or not line["remote"] for line in second.log()):
        raise RuntimeError(f"the second machine compiled: {second.log()}")
    for command in commands:
        output = Path(command[-1]).read_bytes()
        if bytes(first.checkout) in output or bytes(second.checkout) not in output:
            raise RuntimeError(f"{command[-1]} has the wrong paths")
    note = f"nvcc timed on {baseline}; runs {', '.join(f'{seconds:.1f}' for seconds in times)} s"
    yield Row(
        "sweep of 24 on a second machine",
        "`xargs -P2 nvcc`",
        plain,
        statistics.median(times),
        note=note,
    )


def second_machine(kind: str, baseline: int) -> Iterator[Row]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bench-")))
        server = servers.Nginx(folder) if kind == "nginx" else servers.Valkey(folder)
        stack.callback(server.kill)
        server.start()
        first, second = (
            Machine(stack.enter_context(Bench(tools.default_nvcc())), name, server.url)
            for name in ("checkout", "another/checkout")
        )
        first.build([tools.CUKILN], [first.command(*kernel) for kernel in SWEEP])
        first.bench.stop()
        shutil.rmtree(first.checkout)
        yield from compare_second_machine(first, second, baseline)


def stats(bench: Bench) -> dict[str, Any]:
    text = subprocess.check_output([tools.CUKILN, "stats", "--json"], env=bench.environment)
    return dict(json.loads(text))


def fill(bench: Bench, entries: int) -> None:
    """Adds old files of 1 KiB with the names of entries."""
    chance = random.Random(entries)
    for _ in range(entries - stats(bench)["entries"]):
        name = chance.randbytes(16).hex()
        path = bench.folder / "store/entries" / name[:2] / name[2:]
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(bytes(1024))
        os.utime(path, (1, 1))
    (bench.folder / "store/ledger").unlink()


def small_command(bench: Bench, value: int) -> list[str]:
    source = bench.write(SMALL_KERNEL.format(value))
    return ["-c", str(source), "-o", f"{source}.o"]


def compare_stores(small: Bench, large: Bench) -> Iterator[Row]:
    pair = (small, large)
    commands = [small_command(bench, 0) for bench in pair]
    hits = [
        [bench.cukiln(command).seconds for bench, command in zip(pair, commands, strict=True)]
        for _ in range(101)
    ]
    few, many = (1000 * statistics.median(times) for times in zip(*hits[1:], strict=True))
    yield Row("hit among 100,000 entries", "among 100", few, many, "ms")

    # Each lower limit evicts a fifth of the large store, while the next compile runs.
    quiet, starting, beside = [], [], []
    for value in range(1, 4):
        commands = [small_command(large, value + offset) for offset in (0, 10, 20)]
        before = stats(large)
        large.environment["CUKILN_MAX_SIZE"] = "10G"
        quiet.append(large.cukiln(commands[0]).seconds)
        large.environment["CUKILN_MAX_SIZE"] = str(before["bytes"])
        starting.append(large.cukiln(commands[1]).seconds)
        beside.append(large.cukiln(commands[2]).seconds)
        evicted = stats(large)["evicted"] - before["evicted"]
    note = f"{evicted} entries evicted in the last round"
    for case, times in (("that starts", starting), ("during", beside)):
        yield Row(
            f"compile {case} an eviction",
            "none",
            statistics.median(quiet),
            statistics.median(times),
            note=note,
        )


def large_store() -> Iterator[Row]:
    with Bench(tools.default_nvcc()) as small, Bench(tools.default_nvcc()) as large:
        for bench, entries in ((small, 100), (large, 100_000)):
            for value in range(100, 103):
                bench.cukiln(small_command(bench, value))
            fill(bench, entries)
            bench.cukiln(small_command(bench, 103))  # Has the store measured again.
            stats(bench)
        yield from compare_stores(small, large)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the shared store, and a large store.")
    cases: dict[str, Callable[[], Iterator[Row]]] = {
        "second-machine": lambda: second_machine(options.server, options.baseline),
        "large-store": large_store,
    }
    parser.add_argument("--only", nargs="+", choices=cases, default=list(cases))
    parser.add_argument("--server", choices=("nginx", "valkey"), default="nginx")
    parser.add_argument(
        "--baseline",
        type=int,
        choices=range(4, 25, 4),
        default=24,
        help="time nvcc on this many kernels, evenly over the tile shapes, and scale",
    )
    options = parser.parse_args()
    print("| case | peer | peer's | cukiln's | ratio | |\n|---|---|---|---|---|---|")
    for name in options.only:
        for row in cases[name]():
            print(row, flush=True)


if __name__ == "__main__":
    main()
