"""Each kind of advice is followed, and its estimate compared with the CPU time that was saved."""

import resource
import shutil

import pytest
from support.profiles import HEAVY_HEADER, profile, view

from bench.advice import Case, follow

KERNEL = "__global__ void k(float* p) {\n  heavy::work<12000>(p);\n}\n"
BIG_HEADER = "#pragma once\n#define BIG_SIZE 4\n" + "".join(
    f"struct Big{i} {{ int x[4]; int sum() const {{ return x[0] + x[1] * {i}; }} }};\n"
    for i in range(15000)
)
VARIANTS = """#pragma once
template <bool Masked, int Width, int Half, typename T = float>
static __global__ void __launch_bounds__(128)
scale(T* p) {  // It has a comment.
  T v = p[0];
#pragma unroll
  for (int i = 0; i < 24 + Half; ++i) p[i + Width] = v = Masked ? sinf(v + p[i]) : cosf(v - p[i]);
}
template <bool Masked> void launch(float* p) {
  scale<Masked, 2, 1><<<1, 1>>>(p);
  scale<Masked, 4, 2><<<1, 1>>>(p);
  scale<Masked, 8, 4><<<1, 1>>>(p);
}
"""
LAUNCHES = '#include "scale.cuh"\nvoid f(float* p) { launch<true>(p); launch<false>(p); }\n'


def nvcc_cpu_seconds(lab, arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    assert lab.nvcc(arguments).status == 0
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def advice_of(lab, arguments, kind):
    run, data = profile(lab, f"nvcc {arguments}")
    assert run.status == 0, run.err
    return [advice for advice in data["advice"] if advice["kind"] == kind]


def check_by_following(lab, advice, arguments):
    before = nvcc_cpu_seconds(lab, arguments)
    arguments = follow(advice, Case("", "", (), arguments), lab.folder, lab.folder).flags
    saved = before - nvcc_cpu_seconds(lab, arguments)
    # CPU time varies with the machine's load, so this catches a wrong model and not a slow day.
    assert 0.4 < advice["estimated_saving_seconds"] / saved < 2.5, (advice, saved)
    return arguments


@pytest.mark.full
def test_an_unused_include(lab):
    lab.write("big.h", BIG_HEADER)
    lab.write("k.cu", '// A kernel.\n#include "big.h"\n__global__ void k(int* x) { *x = 1; }\n')
    [advice] = advice_of(lab, "-c k.cu", "include")
    assert (advice["place"], advice["code"]) == ("k.cu:2", '#include "big.h"')
    check_by_following(lab, advice, "-c k.cu")


@pytest.mark.full
@pytest.mark.parametrize("header", ["regex", "thrust/sort.h"])
def test_an_unused_include_of_a_real_library(lab, header):
    body = "__shared__ float sum; float first = *x, last = x[1]; *x = sum * first * last;"
    lab.write("k.cu", f"#include <{header}>\n__global__ void k(float* x) {{ {body} }}\n")
    [advice] = advice_of(lab, "-c k.cu", "include")
    assert advice["code"] == f"#include <{header}>"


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
def test_the_parameter_that_multiplies_a_kernel(lab):
    lab.write("scale.cuh", VARIANTS)
    lab.write("k.cu", LAUNCHES)
    run, data = profile(lab, "nvcc -cubin k.cu")
    assert {name: row["detail"] for name, row in view(data, "parameters").items()} == {
        "scale: Masked": "doubles 3 kernels to 6",
        "scale: Width": "turns 2 kernels into 6",  # Half follows from it.
    }
    assert [row["origin"] for row in data["views"]["kernels"]] == ["scale.cuh:4"] * 6
    [advice] = data["advice"]
    assert advice["code"] == "if (Width != 4) { __trap(); return; }"
    assert run.out.index(advice["code"]) < run.out.index("your lines") < run.out.index("Accounting")
    check_by_following(lab, advice, "-cubin -Werror all-warnings k.cu")


@pytest.mark.full
@pytest.mark.parametrize(
    ("header", "text"),
    [
        ("third_party/scale.cuh", VARIANTS),
        ("scale.cuh", VARIANTS.replace("  // It has a comment.\n", "")),
    ],
    ids=["not the project's", "no room for a line"],
)
def test_an_edit_that_cannot_be_made_is_not_offered(lab, header, text):
    lab.write(header, text)
    lab.write("k.cu", LAUNCHES)
    _, data = profile(lab, "nvcc -cubin -Ithird_party k.cu")
    assert len(view(data, "parameters")) == 2 and not data["advice"]


@pytest.mark.full
@pytest.mark.parametrize(
    ("flags", "left"),
    [
        ("-arch=sm_90a", "-gencode arch=compute_90a,code=sm_90a"),
        (
            "-gencode=arch=compute_100,code=sm_100 -gencode arch=compute_80,code=sm_80",
            "-gencode=arch=compute_100,code=sm_100",
        ),
        (
            "-arch=sm_90a -gencode arch=compute_80,code=sm_80",
            "-gencode arch=compute_90a,code=sm_90a",
        ),
    ],
)
def test_the_newest_architecture_is_the_one_that_stays(lab, flags, left):
    lab.write("heavy.cuh", HEAVY_HEADER)
    lab.write("k.cu", f'#include "heavy.cuh"\n{KERNEL}')
    [advice] = advice_of(lab, f"-c k.cu {flags}", "architecture")
    assert check_by_following(lab, advice, f"-c k.cu {flags}") == f"-c k.cu {left}"


@pytest.mark.full
def test_a_fix_adds_up_over_a_build(lab):
    lab.write("scale.cuh", VARIANTS)
    for name in "ab":
        lab.write(f"{name}.cu", "#include <map>\n" + LAUNCHES)
    _, data = profile(lab, "sh -c 'nvcc -cubin a.cu && nvcc -cubin b.cu'")
    [advice] = data["advice"]
    assert (advice["place"], advice["compiles"]) == ("scale.cuh:4", 2)
    assert [row["count"] for row in data["views"]["kernels"]] == [2] * 6
    assert view(data, "includes")["<map>"]["count"] == 2


@pytest.mark.full
@pytest.mark.parametrize(
    ("command", "kinds"),
    [
        ("make -j2 a b c d slow", ["order"]),
        ("make -j2 slow a b c d", []),
        ("make a b c d", ["jobs"]),
    ],
)
def test_the_schedule_of_a_build(lab, command, kinds):
    shutil.copy("/bin/sh", lab.folder / "cc")  # A compiler that takes the time that it is told to.
    lab.write("Makefile", "a b c d:\n\t./cc -c 'sleep 1' $@.c\nslow:\n\t./cc -c 'sleep 4' $@.c\n")
    _, data = profile(lab, command)
    assert [advice["kind"] for advice in data["advice"]] == kinds
    for advice in data["advice"]:
        assert 1.5 < advice["estimated_saving_seconds"] < 4
        assert advice["code"] == "slow.c" or advice["code"].startswith("-j")
