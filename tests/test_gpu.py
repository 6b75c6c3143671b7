"""Kernels from cukiln give the right results on a GPU."""

import ctypes
import importlib.util
import os
import subprocess
import sys

import pytest
from support import debug_cases, kernels
from support.lab import NEEDS_GPU
from support.template_cases import CASES, LIBRARY

from bench import tools
from bench.harness import Bench

pytestmark = NEEDS_GPU

MAIN = """\
int main() {
  int *device, host[3] = {};
  cudaMalloc(&device, sizeof host);
  k<<<1, 1>>>(device);
  if (cudaMemcpy(host, device, sizeof host, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;
  printf("%d %d\\n", host[0], host[1]);
}
"""


@pytest.mark.parametrize("name", CASES)
def test_template_call(lab, name):
    case = CASES[name]
    lab.write("lib.cuh", LIBRARY + "#include <cstdio>\n")
    for variant in (1, 2, 3):
        lab.write("a.cu", case.source(variant) + MAIN)
        run = lab.cukiln("-arch=native -lineinfo a.cu")
        assert lab.run(["./a.out"]).out == f"{case.expected} {variant}\n"
    assert "snapshot" in run.log["reused"]


def test_a_kernel_that_was_left_out_says_so_and_fails(lab):
    kernels = "".join(f"__global__ void {name}(int* p) {{ *p = 5; }}\n" for name in ("k", "other"))
    lab.write("a.cu", "#include <cstdio>\n" + kernels + MAIN.replace("1, 1", "9, 64"))
    lab.cukiln("-arch=native a.cu", env={"CUKILN_KERNELS": "^k"})
    assert lab.run(["./a.out"]).out == "5 0\n"
    lab.cukiln("-arch=native a.cu", env={"CUKILN_KERNELS": "other"})
    run = lab.run(["./a.out"])
    assert (run.status, run.err.count("\n")) == (1, 1)
    assert "k(int*)" in run.err and "CUKILN_KERNELS does not name it" in run.err


def test_two_objects_with_one_lasting_module_id_launch_their_own_kernels(lab):
    lab.write(
        "a.cu",
        "#include <cstdio>\nnamespace { __device__ int count;\n"
        '__global__ void k() { printf("%d", ++count); }\n'
        "int launch() { k<<<1, 1>>>(); return cudaDeviceSynchronize(); } }\n"
        "extern void enrol(int (*)());\nstatic int enrolled = (enrol(launch), 0);\n",
    )
    lab.write(
        "main.cpp",
        "int (*all[2])(), known;\nvoid enrol(int (*f)()) { all[known++] = f; }\n"
        "int main() { return all[0]() + all[1]() + all[1](); }\n",
    )
    for name in "ab":
        assert lab.cukiln(f"-arch=native -c a.cu -o {name}.o").status == 0
    assert lab.nvcc("a.o b.o main.cpp").status == 0
    assert lab.run(["./a.out"]).out == "112"


def test_the_host_reaches_variables_beside_a_template(lab):
    header = 'template <int N> __device__ void say(int* p) { *p = N; assert(N); printf("%d ", N); }'
    lab.write("say.cuh", f"#include <cassert>\n#include <cstdio>\n{header}\n")
    variables = "__device__ int a = 1;\nstatic __constant__ int b = 1;\n__managed__ int c = 1;\n"
    setting = "int v = 100; cudaMemcpyToSymbol(a, &v, 4); cudaMemcpyToSymbol(b, &v, 4);"
    setting += " c = v;\n  int *device"
    for variant in (1, 2, 3):
        kernel = (
            f"__global__ void k(int* p) {{\n  say<7>(p);\n  p[1] = a + b + c + {variant};\n}}\n"
        )
        lab.write(
            "a.cu",
            '#include "say.cuh"\n' + variables + kernel + MAIN.replace("int *device", setting),
        )
        run = lab.cukiln("-arch=native a.cu")
        assert lab.run(["./a.out"]).out == f"7 7 {300 + variant}\n"
    assert "snapshot" in run.log["reused"], run.notes


@pytest.mark.parametrize(
    "launcher", ["nvcc -O3", "debug nvcc", "debug --plumbing third_party nvcc"]
)
def test_effects_in_odd_places(lab, launcher):
    lab.write(debug_cases.LIBRARY_PATH, debug_cases.LIBRARY)
    lab.write("a.cu", debug_cases.EFFECTS_KERNEL + debug_cases.MAIN)
    assert lab.command(f"{launcher} -std=c++17 -arch=native a.cu").log["outcome"] == "compiled"
    assert lab.run(["./a.out"]).out.split() == ["said", "7", *map(str, debug_cases.EFFECTS)]


KERNEL_COMPILERS = f"""
import ctypes, cukiln, torch
target = "sm_%d%d" % torch.cuda.get_device_capability()
tile = cukiln.KernelCompiler.from_file("tile_math.cu", "tile_math").target(target)
tile = tile.generics([32]).strides({{"output": [2]}})
cute = cukiln.KernelCompiler.from_file("transpose.cu", "transpose").target(target)
cute = cute.generics([2, 3]).strides({{"output": [3, 1]}}).options(["-I{tools.CUTLASS}"])
"""
COMPILES = "tile.compile().cubin(), cute.compile().cubin()"
LAUNCHES = """
out = torch.zeros(8, device="cuda")
cukiln.Kernel.load(tile).launch(out, ctypes.c_int(3), ctypes.c_float(1.5), grid=1)
assert out.tolist() == [2.5, 0, 2.5, 0, 2.5, 0, 0, 0]
cukiln.Kernel.load(cute).launch(out, torch.arange(6.0, device="cuda"), grid=1)
assert out.tolist() == [0, 2, 4, 1, 3, 5, 0, 0] and cukiln.backend_compile_count() == 0
"""


def test_kernels_that_were_compiled_ahead_launch_with_no_compiler(lab):
    """KERNELS_COMPILED_AHEAD may name a bundle of them from a machine with no GPU."""
    pytest.importorskip("torch")
    kernels.use_tile_tools(lab)
    bundle = os.environ.get("KERNELS_COMPILED_AHEAD")
    if not bundle:
        if not tools.TILEIRAS.exists():
            pytest.skip(f"{tools.TILEIRAS} is missing: run scripts/setup")
        bundle = "all.cukiln"
        compiled = lab.run([sys.executable, "-c", KERNEL_COMPILERS + COMPILES])
        assert compiled.status == 0, compiled.err
        assert [lab.command(one).status for one in (f"export {bundle}", "clear")] == [0, 0]
    assert lab.command(f"import {bundle}").status == 0
    bare = {"CUKILN_NVCC": "/missing", "CUKILN_TILEIRAS": "/missing"}
    launched = lab.run([sys.executable, "-c", KERNEL_COMPILERS + LAUNCHES], env=bare)
    assert launched.status == 0, launched.err


STREAMS = """
import ctypes, cukiln, %s
source = 'extern "C" __global__ void add(int* p, int n) { *p += n; }'
add = cukiln.Kernel.load(cukiln.KernelCompiler(source, "add"))
"""
# A launch that a stream captures runs once for each replay. One on another stream runs only once.
CAPTURES = {
    "torch": """
out, stream = torch.zeros(1, dtype=torch.int32, device="cuda"), torch.cuda.Stream()
add.launch(out, ctypes.c_int(1), grid=1, stream=torch.cuda.current_stream())
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph, stream=stream):
    add.launch(out, ctypes.c_int(10), grid=1, stream=stream)
graph.replay(), graph.replay()
print(out.item())
""",
    "cupy": """
out, stream = cupy.zeros(1, dtype=cupy.int32), cupy.cuda.Stream()
add.launch(out, ctypes.c_int(1), grid=1, stream=cupy.cuda.Stream.null)
cupy.cuda.Device().synchronize()
stream.begin_capture()
add.launch(out, ctypes.c_int(10), grid=1, stream=stream)
graph = stream.end_capture()
graph.launch(stream), graph.launch(stream), stream.synchronize()
print(out.item())
""",
}


@pytest.mark.parametrize("framework", CAPTURES)
def test_a_launch_goes_to_a_frameworks_stream(lab, framework):
    if not importlib.util.find_spec(framework):
        pytest.skip(f"{framework} is missing")
    env = {"PYTHONPATH": str(tools.ROOT / "python"), "CUKILN_PROGRAM": str(tools.CUKILN)}
    run = lab.run([sys.executable, "-c", STREAMS % framework + CAPTURES[framework]], env=env)
    assert run.out == "21\n", run.err


@pytest.mark.parametrize("tile", ["128x128x32", "64x64x64"])
def test_debug_builds_of_generated_kernels_give_the_exact_product(tile):
    pytest.importorskip("torch")
    from bench import kernel_time

    size, epilogue = "256x256x256", "relu"
    options = ["--size", size, "--tile", tile, "--epilogue", epilogue]
    text = subprocess.check_output(
        [sys.executable, tools.TILEGEN / "generate.py", *options], text=True
    )
    kernel = kernel_time.Kernel(tile, text, size, epilogue)
    with Bench(tools.default_nvcc()) as bench:
        library = kernel_time.build(bench, kernel, [tools.CUKILN, "debug"])
        assert "functions stay" in (bench.folder / "log").read_text()
        assert kernel_time.Problem(kernel).is_solved_by(ctypes.CDLL(str(library)))


@pytest.mark.full
def test_every_benchmark_kernel_gives_the_exact_product():
    pytest.importorskip("torch")
    subprocess.run([sys.executable, "-m", "bench.kernel_time"], cwd=tools.ROOT, check=True)
