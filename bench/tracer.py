"""What in-kernel tracing costs on an H100, beside the untraced kernels and the original IKP.

python -m bench.tracer [--ikp CHECKOUT]
"""

import argparse
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import tools

TRACERS = {
    "every span": ["-DRECORDER=Recorder"],
    "ring": ["-DRECORDER=RingRecorder"],
    "statistics": ["-DRECORDER=StatisticsRecorder"],
    "careful": ["-DRECORDER=Recorder", "-DCUKILN_TRACE_CAREFUL=1"],
    "IKP layer": ["-DIKP"],
}


def build(program: Path, flags: list[str]) -> Path:
    target = "-gencode=arch=compute_90a,code=sm_90a"
    source = tools.ROOT / "bench/kernels/trace_cost.cu"
    command = [str(tools.default_nvcc()), "-std=c++17", "-O3", target, *flags]
    subprocess.run([*command, f"-I{tools.ROOT}/include", source, "-o", program], check=True)
    return program


def measure(program: Path) -> dict[str, str]:
    out = subprocess.check_output([program], cwd=program.parent, text=True)
    lines = [line.split("\t") for line in out.splitlines() if line.startswith("figure\t")]
    figures = {name: value for _, name, value in lines}
    start = time.monotonic()
    command = [str(tools.CUKILN), "trace", "trace.out", "--json", "summary.json"]
    subprocess.run(command, cwd=program.parent, check=True, stdout=subprocess.DEVNULL)
    return {**figures, "then `cukiln trace --json`": f"{time.monotonic() - start:.2f} s"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ikp", type=Path, help="a checkout of intra-kernel-profiler")
    options = parser.parse_args()
    tracers = {**TRACERS, **({"IKP": ["-DIKP", f"-I{options.ikp}/include"]} if options.ikp else {})}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        programs = list(pool.map(build, (Path(folder, name) for name in tracers), tracers.values()))
        columns = [measure(program) for program in programs]
    print(f"| | {' | '.join(tracers)} |")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    main()
