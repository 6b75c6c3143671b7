"""CUKILN_VERIFY, and the comparison that it shares with the differential test."""

import pytest
from support.sources import LIBRARY, kernel

VERIFY = {"CUKILN_VERIFY": "1"}


def test_verify_compares_with_plain_nvcc(lab):
    lab.write("lib.cuh", LIBRARY)
    lab.write("a.cu", kernel(1))
    run = lab.cukiln("-arch=sm_80 -lineinfo -MD -c a.cu -o a.o", env=VERIFY)
    assert run.err == (
        "cukiln: verify: the status, messages, symbols, data and instructions are nvcc's\n"
    )
    assert sorted(run.files) == ["a.d", "a.o"]


def test_verify_reports_a_difference(lab):
    """This host compiler gives each run another constant."""
    lab.script("bin/g++", 'exec /usr/bin/g++ -DVALUE=$$ "$@"')
    lab.write("a.cu", 'extern "C" __global__ void k(int* p) { *p = VALUE; }\n')
    run = lab.cukiln("-ccbin bin/g++ -arch=sm_80 -cubin a.cu", env=VERIFY)
    assert run.status == 0 and "differs: .text.k at instruction" in run.err


PAIRS = {
    "constant": "__global__ void k(int* p) { *p = 1000 + N; }",
    "operand": "__global__ void k(int* p) { p[0] = p[1 + N] - p[2 - N]; }",
    "table": "__constant__ int table[2] = {1, N};\n__global__ void k(int* p) { *p = table[*p]; }",
    "shared memory": "__global__ void k(int* p) { __shared__ int s[9 + N]; s[*p] = 1; *p = s[2]; }",
    "symbol": "#if N\n__device__ int extra;\n#endif\n__global__ void k() {}",
    "host constant": "int f() { return N; }",
    "host string": 'const char* f() { return N ? "a" : "b"; }',
}


@pytest.mark.sampled
@pytest.mark.parametrize("name", PAIRS)
def test_the_comparison_tells_programs_apart(lab, name):
    lab.write("a.cu", PAIRS[name] + "\n")
    for mode in ["-c"] if "host" in name else ["-c", "-ptx", "-cubin"]:
        for output, value in (("one", 0), ("same", 0), ("other", 1)):
            assert lab.nvcc(f"{mode} -arch=sm_80 -DN={value} a.cu -o {output}").status == 0
        assert lab.command("--compare one same").out == ""
        assert "nvcc" in lab.command("--compare one other").out.replace("cukiln", "nvcc")
