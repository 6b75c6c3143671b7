"""What in-kernel tracing costs on an H100, beside the untraced kernels and the original IKP.

python -m bench.tracer [--ikp CHECKOUT]
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import tools

TRACERS = {
    "untraced": ["-DRECORDER=Recorder", "-DCUKILN_TRACE=0"],
    "every span": ["-DRECORDER=Recorder"],
    "ring": ["-DRECORDER=RingRecorder"],
    "statistics": ["-DRECORDER=StatisticsRecorder"],
    "careful": ["-DRECORDER=Recorder", "-DCUKILN_TRACE_CAREFUL=1"],
    "IKP layer": ["-DIKP"],
}
COLUMNS = (
    "cycles: one warp | run-time ids | full occupancy | 128x256 | 128x128 | SGEMM"
    " | bytes on disk | 3M spans written | summarised"
)


def build(program: Path, flags: list[str]) -> Path:
    target = "-gencode=arch=compute_90a,code=sm_90a"
    source = tools.ROOT / "bench/kernels/trace_cost.cu"
    command = [str(tools.default_nvcc()), "-std=c++17", "-O3", target, *flags]
    subprocess.run([*command, f"-I{tools.ROOT}/include", source, "-o", program], check=True)
    return program


def measure(program: Path) -> dict[str, float]:
    out = subprocess.run([program], cwd=program.parent, check=True, stdout=subprocess.PIPE).stdout
    figures: dict[str, float] = json.loads(out.splitlines()[-1])
    start = time.monotonic()
    command = [str(tools.CUKILN), "trace", "trace.out", "--json", "summary.json"]
    subprocess.run(command, cwd=program.parent, check=True, stdout=subprocess.DEVNULL)
    return {**figures, "summary_seconds": time.monotonic() - start}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ikp", type=Path, help="a checkout of intra-kernel-profiler")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    tracers = {**TRACERS, **({"IKP": ["-DIKP", f"-I{options.ikp}/include"]} if options.ikp else {})}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        programs = list(pool.map(build, (Path(folder, name) for name in tracers), tracers.values()))
        rounds = [[measure(program) for program in programs] for _ in range(options.rounds)]
    medians = [
        {key: statistics.median(one[key] for one in runs) for key in runs[0]}
        for runs in zip(*rounds, strict=True)
    ]
    print(f"tracer | {COLUMNS}")
    for name, one in zip(tracers, medians, strict=True):
        cells = [f"{one[key]:.1f}" for key in ("one_warp", "run_time_ids", "full_occupancy")]
        for key in ("wide", "narrow", "sgemm"):
            cells.append(f"{one[key]:.0f} µs {one[key] / medians[0][key] - 1:+.1%}")
        cells.append(f"{one['disk_bytes']:.1f}")
        cells += [f"{one[key]:.2f} s" for key in ("write_seconds", "summary_seconds")]
        print(" | ".join([name, *cells]))


if __name__ == "__main__":
    main()
