"""A server's start with no cache of its frameworks': plain, with an empty store, and a filled one.

docs/frameworks.md has the method. Needs no GPU.
"""

import argparse
import ctypes
import json
import os
import platform
import shutil
import struct
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from bench import container, processes, tools
from bench.harness import Bench

MODULES = ["page", "silu", "rope", "norm", "decode", "prefill", "sampling"]
PARTS = ["flashinfer", "deepgemm"]


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float
    memory: int
    compiled: int


class CpuClock:
    """The CPU time of a process and all that it starts from now on, however they end or detach."""

    def __init__(self, process: int) -> None:
        perf_event_open = {"x86_64": 298, "aarch64": 241}[platform.machine()]
        software, size, task_clock, inherit_and_unprivileged = 1, 64, 1, 0b1100010
        event = struct.pack("IIQ24xQ16x", software, size, task_clock, inherit_and_unprivileged)
        arguments = map(ctypes.c_long, (process, -1, -1, 0))
        self._counter = ctypes.CDLL(None).syscall(perf_event_open, event, *arguments)

    def seconds(self) -> float:
        """NaN where perf_event_paranoid is above 2."""
        if self._counter < 0:
            return float("nan")
        return float(struct.unpack("Q", os.read(self._counter, 8))[0]) / 1e9


def memory_without_ranks(store: Path, server: int) -> int:
    return sum(
        processes.proportional_memory(process)
        for process, status in processes.statuses(store).items()
        if int(status[processes.EXIT_SIGNAL]) and server not in (process, int(status[1]))
    )


def count_compiled(bench: Bench) -> int:
    log = bench.folder / "log"
    lines = log.read_text().splitlines() if log.exists() else []
    return sum(json.loads(line)["outcome"] == "compiled" for line in lines)


def build_part(bench: Bench, server: "subprocess.Popen[str]", part: str, cpu: CpuClock) -> Cost:
    assert server.stdin and server.stdout
    samples, next_sample = [0], 0.0

    def sample() -> None:
        """At most a fiftieth of the time, since reading a large process's pages is slow."""
        nonlocal next_sample
        if time.monotonic() >= next_sample:
            before = time.thread_time()
            samples.append(memory_without_ranks(bench.store, server.pid))
            next_sample = time.monotonic() + 50 * (time.thread_time() - before)

    compiled, cpu_before, start = count_compiled(bench), cpu.seconds(), time.perf_counter()
    with processes.repeating(sample, 0.05):
        print(part, file=server.stdin, flush=True)
        answer = server.stdout.readline()
        seconds, cpu_seconds = time.perf_counter() - start, cpu.seconds() - cpu_before
    if answer != "done\n":
        raise RuntimeError(f"the server failed:\n{(bench.folder / 'messages').read_text()}")
    return Cost(seconds, cpu_seconds, max(samples), count_compiled(bench) - compiled)


def start_server(bench: Bench, command: list[str], parts: list[str]) -> dict[str, Cost]:
    caches = bench.folder / "caches"
    shutil.rmtree(caches, ignore_errors=True)
    environment = {
        **bench.environment,
        "PYTHONPATH": str(tools.FLASHINFER),
        "FLASHINFER_CUDA_ARCH_LIST": "9.0a",
        "FLASHINFER_WORKSPACE_BASE": str(caches),
        "DG_JIT_CACHE_DIR": str(caches / "deep-gemm"),
    }
    with (
        (bench.folder / "messages").open("w") as messages,
        subprocess.Popen(
            command,
            cwd=bench.folder,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=messages,
            text=True,
        ) as server,
    ):
        if not server.stdout or "ready\n" not in server.stdout:
            raise RuntimeError(f"the server failed:\n{(bench.folder / 'messages').read_text()}")
        cpu = CpuClock(server.pid)
        costs = {part: build_part(bench, server, part, cpu) for part in parts}
    bench.stop()
    if len(parts) > 1:
        each = costs.values()
        costs["both"] = Cost(
            sum(cost.seconds for cost in each),
            sum(cost.cpu_seconds for cost in each),
            max(cost.memory for cost in each),
            sum(cost.compiled for cost in each),
        )
    return costs


def print_rows(name: str, costs: dict[str, Cost], plain: dict[str, Cost]) -> None:
    for part, cost in costs.items():
        base = plain[part]
        cells = [
            f"{cost.seconds:.1f} s ({base.seconds / cost.seconds:.1f}x)",
            f"{cost.cpu_seconds:.1f} s ({base.cpu_seconds / cost.cpu_seconds:.1f}x)",
            f"{cost.memory // processes.MEBIBYTE} MiB ({cost.memory / base.memory:.2f})",
            "" if costs is plain else str(cost.compiled),
        ]
        print(f"| {name} | {part} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--modules", nargs="+", choices=MODULES, default=MODULES[:2])
    parser.add_argument("--tiles", type=int, choices=range(1, 9), default=2, help="for each GEMM")
    parser.add_argument("--ranks", type=int, default=8)
    parser.add_argument(
        "--server-lock", action="store_true", help="lock each GEMM's compiles, as SGLang does"
    )
    options = parser.parse_args()
    server = [str(tools.TILELANG_PYTHON), str(tools.ROOT / "bench/cold_server.py")]
    server += ["--headers", str(tools.DEEPGEMM / "deep_gemm/include")]
    server += ["--ranks", str(options.ranks), "--tiles", str(options.tiles)]
    server += ["--server-lock"] if options.server_lock else []
    server += ["--modules", *options.modules] if "flashinfer" in options.only else []
    routed = [str(tools.CUKILN), "run", "--", *server]

    print("| start | part | wall | CPU | peak memory | compiled |\n|---|---|---|---|---|---|")
    with Bench(tools.default_nvcc()) as bench:
        bench.environment["TMPDIR"] = str(bench.folder)
        plain = start_server(bench, server, options.only)
        print_rows("plain", plain, plain)
        print_rows("empty store", start_server(bench, routed, options.only), plain)
        packages = [tools.FLASHINFER, tools.DEEPGEMM, tools.TILELANG_PYTHON.parents[1]]
        image = [Path("/usr"), bench.nvcc.parents[1], *packages, bench.store]
        launcher = container.launcher(image, bench.folder)
        name = "filled store, new container" if launcher else "filled store, same files"
        print_rows(name, start_server(bench, [*launcher, *routed], options.only), plain)


if __name__ == "__main__":
    main()
