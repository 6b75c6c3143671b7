"""Each kind of advice is followed, and its estimate compared with the CPU time that was saved."""

import resource

import pytest
from support.profiles import HEAVY_HEADER, profile

KERNEL = "__global__ void k(float* p) {\n  heavy::work<12000>(p);\n}\n"
BIG_HEADER = "#pragma once\n#define BIG_SIZE 4\n" + "".join(
    f"struct Big{i} {{ int x[4]; int sum() const {{ return x[0] + x[1] * {i}; }} }};\n"
    for i in range(15000)
)


def nvcc_cpu_seconds(lab, arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert lab.nvcc(arguments).status == 0
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def advice_of(lab, arguments, kind):
    run, data = profile(lab, f"nvcc {arguments}")
    assert run.status == 0, run.err
    return [advice for advice in data["advice"] if advice["kind"] == kind]


def check_estimate(advice, saved):
    # CPU time varies with the machine's load, so this catches a wrong model and not a slow day.
    assert 0.4 < advice["estimated_saving_seconds"] / saved < 2.5, (advice, saved)


@pytest.mark.full
def test_an_unused_include(lab):
    lab.write("big.h", BIG_HEADER)
    lab.write("k.cu", '// A kernel.\n#include "big.h"\n__global__ void k(int* x) { *x = 1; }\n')
    [advice] = advice_of(lab, "-c k.cu", "include")
    assert "big.h at k.cu:2" in advice["text"]
    before = nvcc_cpu_seconds(lab, "-c k.cu")
    lab.write("k.cu", "__global__ void k(int* x) { *x = 1; }\n")
    check_estimate(advice, before - nvcc_cpu_seconds(lab, "-c k.cu"))


@pytest.mark.full
@pytest.mark.parametrize(
    ("code", "count"),
    [
        ("__global__ void k() {}", 1),
        ("__global__ void k(Big7* b) {}", 0),
        ("__global__ void k(int* x) { *x = BIG_SIZE; }", 0),
        ("__global__ void k(int* x) {\n#ifdef __CUDA_ARCH__\n*x = BIG_SIZE;\n#endif\n}", 0),
        ("__global__ void k(int* x) {\n#ifdef __CUDA_ARCH__\nBig7 b;\n#endif\n}", 0),
        ('#include "needs_big.h"\n__global__ void k() {}', 0),
        ('#include "includes_big.h"\n__global__ void k(Small* s) {}', 0),
    ],
    ids=[
        "unused",
        "type",
        "macro",
        "device macro",
        "device type",
        "later header",
        "included again",
    ],
)
def test_only_an_include_that_can_go_is_named(lab, code, count):
    lab.write("big.h", BIG_HEADER[: BIG_HEADER.index("struct Big6000 ")])
    lab.write("needs_big.h", "inline Big3 three;\n")
    lab.write("includes_big.h", '#include "big.h"\nstruct Small : Big1 {};\n')
    lab.write("k.cu", f'#include "big.h"\n{code}\n')
    assert len(advice_of(lab, "-std=c++17 -c k.cu", "include")) == count


@pytest.mark.full
def test_a_costly_call(lab):
    lab.write("heavy.cuh", HEAVY_HEADER)
    lab.write("k.cu", f'#include "heavy.cuh"\n{KERNEL}')
    _, data = profile(lab, "nvcc -std=c++17 -cubin k.cu")
    [advice] = [advice for advice in data["advice"] if advice["kind"] == "call"]
    assert "heavy::work<12000>" in advice["text"] and "k.cu:3" in advice["text"]
    # Against times of the same run, which the machine's load changes alike.
    assert 0 < advice["estimated_saving_seconds"] < data["total_seconds"]
    lab.write("k.cu", '#include "heavy.cuh"\n' + KERNEL.replace("12000", "1"))
    assert not advice_of(lab, "-std=c++17 -cubin k.cu", "call")


@pytest.mark.full
def test_a_second_architecture(lab):
    lab.write("heavy.cuh", HEAVY_HEADER)
    lab.write("k.cu", f'#include "heavy.cuh"\n{KERNEL}')
    flags = {f"compute_{n}": f"-gencode arch=compute_{n},code=sm_{n}" for n in (80, 90)}
    both = f"-std=c++17 -c k.cu {' '.join(flags.values())}"
    [advice] = advice_of(lab, both, "architecture")
    fewer = both.replace(flags[advice["text"].split()[0]], "")
    check_estimate(advice, nvcc_cpu_seconds(lab, both) - nvcc_cpu_seconds(lab, fewer))
    assert not advice_of(lab, fewer, "architecture")
