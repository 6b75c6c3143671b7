"""A short, seeded run of the fuzz target, started from real compiler output."""

import re
import subprocess

import pytest
from support.kernels import fill_bytecode
from support.profiles import FIXTURES
from support.template_cases import CASES, LIBRARY
from support.traces import pipeline

from bench import tools

BUILD = tools.ROOT / "build/fuzz"


@pytest.mark.full
def test_parsers_survive_fuzzing(lab):
    options = ["-DCMAKE_CXX_COMPILER=clang++", "-DCUKILN_FUZZ=ON", "-DCUKILN_TESTS=OFF"]
    options.append("-DCMAKE_UNITY_BUILD=ON")
    subprocess.run(["cmake", "-GNinja", "-S", tools.ROOT, "-B", BUILD, *options], check=True)
    subprocess.run(["cmake", "--build", BUILD, "--target", "fuzz_parsers"], check=True)

    lab.write("lib.cuh", LIBRARY)
    lab.write("a.cu", CASES["static variable"].source(1))
    kept = lab.nvcc("-arch=sm_80 -lineinfo -c --keep a.cu").files
    plan = lab.nvcc("-c a.cu --dryrun").err.encode()
    seeds = [
        b"p" + plan,
        b"s" + LIBRARY.encode(),
        b"k" + LIBRARY.encode(),
        b"a-c -o a -I. -t2 a.cu",
    ]
    seeds += [b"x" + kept["a.ptx"] * 2, b"x" + kept["a.sm_80.cubin"], b"m" + kept["a.cudafe1.gpu"]]
    seeds.append(b"x" + kept["a.fatbin"])
    cicc = lab.compiler.parents[1] / "nvvm/bin/cicc"
    half = "-lgenfe --emit-llvm-bc --c++17 --gnu_version=120200 --m64 --orig_src_file_name a.cu"
    for target in ("compute_80", "compute_120"):
        options = f"{half} --orig_src_path_name /a.cu --nv_arch {target} a.cpp1.ii -o a.bc"
        seeds.append(b"b" + lab.run([cicc, *options.split()]).files["a.bc"])
    lab.write("small.c", "int f(void) { return 1; }\n")
    small_object = lab.run(["gcc", "-g", "-c", "small.c"]).files["small.o"]
    seeds += [b"r" + small_object, b"r" + kept["a.ptx"], b"rredis://u:p%41@[::1]:1/0"]
    seeds += [b"i" + kept["a.cpp1.ii"][:2000]]
    seeds += [b"l" + path.read_bytes()[:3000] for path in FIXTURES.glob("timing/*")]
    seeds += [
        b"j" + lab.command(f"profile --json - --from {FIXTURES}/timing/v5.ninja_log").out.encode(),
        b'lsource file name;phase name;metric;unit\n"a\n.cu";cicc;1.500,5;ms\n',
        b'e{"process":"p","thread":"t","begin":1,"name":"k<A=1>","kind":"compile"}\n'
        b'{"process":"p","thread":"t","mlir_report":"0.0010 (9.0%) A","from":2,"to":8}\n'
        b'{"process":"p","thread":"t","end":9}\n',
        b"na::f<cute::C<1>, (int)2>(b<c>)",
    ]
    seeds += [b"t" + fill_bytecode(), b"ta.bc -o b --gpu-name=sm_90 -O3"]
    seeds += [b"w" + pipeline()[32816:], b"w" + (FIXTURES / "trace-v2.cktrace").read_bytes()[5:-8]]
    seeds += [
        b'w{"traceEvents":[{"name":"a","ph":"B","ts":1,"args":{"block":1,"warp":0}}],"scale":2}',
        b"w.text.k:\n/*0*/ CS2R R2, SR_CLOCKLO ;\n.L_x_1:\n/*1*/ SHF.R.U32.HI R4, RZ, 0x3, R2 ;\n"
        b"/*2*/ @P0 BRA `(.L_x_1) ;\n/*3*/ STG.E.64 [R6.64], R4 ;\n",
    ]
    small = "template <class T> __device__ T f(T* p) { T x = *p; return x; }\n"
    kernel = "__global__ void k(int* p) {\n  int y = f(p);\n  *p = y; }\n"
    lab.write("f.cuh", small)
    lab.write("a.cu", '#include "f.cuh"\n' + kernel)
    for target in ("sm_80", "sm_100"):
        ptx = lab.nvcc(f"-G --ptx -arch={target} a.cu").files["a.ptx"].decode()
        # Bytes in rows, so that the DWARF fits in an input.
        ptx = re.sub(r"(?m)^\.b8 .*(\n\.b8 .*)+", lambda rows: rows[0].replace("\n.b8 ", ","), ptx)
        seeds.append(f'g{ptx}\1\n# 1 "a.cu"\n{small}{kernel}'.encode())
    loop = "for (int i = 0; i < *p; ++i) { __syncthreads(); p[i] = f(p); }"
    lab.write("a.cu", f'#include "f.cuh"\nextern "C" __global__ void k(int* p) {{ {loop} }}')
    kept = lab.nvcc("-arch=sm_90 -lineinfo -cubin --keep a.cu").files
    seeds += [b"o" + kept["a.ptx"], b"o" + kept["a.cubin"]]
    for case in CASES.values():
        seeds.append(
            b"k" + case.source(1).replace("__global__", "__attribute__((global))").encode()
        )
    for index, seed in enumerate(seeds):
        lab.write(f"corpus/{index}", seed)
    run = lab.run(
        [BUILD / "bin/fuzz_parsers", "-seed=1", "-max_total_time=120", "-max_len=8000", "corpus"]
    )
    assert run.status == 0, run.err[-5000:]
