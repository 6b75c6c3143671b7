"""`cukiln gdb`, with cuda-gdb on a GPU."""

import re
import shutil

import pytest
from support import debug_cases
from support.lab import NEEDS_GPU
from support.traces import EXAMPLES, INCLUDE

from bench import tools

pytestmark = [
    *NEEDS_GPU,
    pytest.mark.skipif(not shutil.which("cuda-gdb"), reason="cuda-gdb is not on PATH"),
]

# The thread that is chosen below is the last to come back from each call.
RACE = """\
__device__ int dawdle(int value) {
  const long long start = clock64();
  while (blockIdx.x == 2 && threadIdx.x / 32 == 3 && clock64() - start < 50'000'000) {}
  return value + 1;
}
__global__ void k(int* out) {
  int value = 1000 * blockIdx.x + threadIdx.x;
  value = dawdle(value);
  value = dawdle(dawdle(value));
  __syncthreads();
  value = dawdle(value);
  out[0] = dawdle(value);
}
int main() {
  int* out;
  cudaMalloc(&out, 4);
  k<<<4, 128>>>(out);
  return cudaDeviceSynchronize();
}
"""


def debug(lab, source, commands):
    lab.write("a.cu", source)
    assert lab.command(f"debug nvcc -std=c++17 -arch=native -I{tools.CUTLASS} a.cu").status == 0
    return run_debugger(lab, commands)


def run_debugger(lab, commands):
    run = lab.command("gdb -nx -batch " + " ".join(f"-ex '{one}'" for one in commands) + " a.out")
    print(run.out, run.err)
    assert "Traceback" not in run.err and "Exception" not in run.err
    return run.out


def test_stepping_through_cute(lab):
    commands = ["break a.cu:9", "break a.cu:12", "run", "step", "bt", "continue"]
    commands += ["print rows", "print layout", "step", "finish", "step", "bt"]
    out = debug(lab, debug_cases.CUTE_KERNEL + debug_cases.MAIN, [*commands, "delete", "continue"])
    assert re.search(r"Breakpoint 1, .*a.cu:9\n", out)
    assert re.search(r"#0 .*cute::gemm<.*gemm.hpp:\d+\n(.*\n)?#1 .* k\b.*a.cu:9", out)
    assert "$1 = 2\n$2 = (2,_2):(_2,1)\n" in out
    assert re.search(r"#0 .*cute::copy<.*copy.hpp:\d+\n(.*\n)?#1 .* k\b.*a.cu:12", out)
    assert " ".join(map(str, debug_cases.CUTE_RESULT)) in out


def test_the_focus_stays_on_the_chosen_thread(lab):
    commands = ["break a.cu:8", "run", "delete", "cuda block 2 thread 100"]
    show = 'python print("at", gdb.newest_frame().find_sal().line, gdb.parse_and_eval("value"))'
    for command in ("next", "next", "next", "step", "finish", "next"):
        commands += [command, show, "cuda block thread"]
    out = debug(lab, RACE, commands)
    assert re.findall(r"^block .*", out, re.MULTILINE) == ["block (2,0,0), thread (100,0,0)"] * 6
    seen = [(9, 2101), (10, 2103), (11, 2103), (2, 2103), (11, 2103), (12, 2104)]
    assert re.findall(r"^at .*", out, re.MULTILINE) == [f"at {a} {b}" for a, b in seen]


def test_next_passes_wgmma_while_other_warps_run_the_same_calls(lab):
    build = f"debug nvcc -std=c++17 -arch=sm_90a -DCUKILN_TRACE=0 -I{INCLUDE}"
    assert lab.command(f"{build} {EXAMPLES}/pipelined_gemm.cu").status == 0
    lines = (EXAMPLES / "pipelined_gemm.cuh").read_text().splitlines()
    first, last = (
        next(number for number, line in enumerate(lines, 1) if text in line)
        for text in ("before_products()", "empty[stage].arrive()")
    )
    show = 'python print("at", gdb.newest_frame().find_sal().line, gdb.newest_frame().older())'
    commands = [f"break pipelined_gemm.cuh:{first}", "run", "delete", "cuda block thread"]
    out = run_debugger(lab, [*commands, *3 * ["next", show, "cuda block thread"], "kill"])
    threads = re.findall(r"^block .*", out, re.MULTILINE)
    assert threads == 4 * threads[:1] and "has left" not in out
    stops = [int(line) for line in re.findall(r"^at (\d+) None", out, re.MULTILINE)]
    assert len(stops) == 3 and first < stops[0] < stops[1] < stops[2] <= last
