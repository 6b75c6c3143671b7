"""A template call keeps its meaning, whatever the store has seen."""

import pytest
from support.template_cases import CASES, LIBRARY, Case

from bench import workloads

PTX = "-arch=sm_80 -ptx a.cu"


@pytest.fixture
def eager(any_lab):
    any_lab.env["CUKILN_TEMPLATE_SECONDS"] = "0"
    any_lab.write("lib.cuh", LIBRARY)
    return any_lab


def third_compile(lab, make_source, arguments):
    for variant in (1, 2):
        lab.write("a.cu", make_source(variant))
        run = lab.cukiln(arguments)
        assert run.log["outcome"] == "compiled", run.err
    lab.write("a.cu", make_source(3))
    return lab.both(arguments)


@pytest.mark.sampled
@pytest.mark.parametrize("name", CASES)
def test_call(eager, name):
    case = CASES[name]
    theirs, ours = third_compile(eager, case.source, PTX)
    assert f", {case.expected};" in theirs.files["a.ptx"].decode()
    assert ours.files == theirs.files
    assert "snapshot" in ours.log["reused"], ours.notes


def test_one_store_serves_all_the_cases_in_turn(eager):
    """Equal call text must not bring in code that was made for another meaning."""
    eager.env["CUKILN_SHARED_CALLS"] = "1"
    plain = [
        Case(CASES[name].body, 1000)
        for name in ("specialised class", "global overload", "global operator, only detected")
    ]
    for case in [*plain, *CASES.values()]:
        eager.write("a.cu", case.source(1))
        theirs, ours = eager.both(PTX)
        assert ours.files == theirs.files, case


ARITHMETIC = """\
#pragma once
template <int N> __device__ __forceinline__ void work(float* p) {
  p[0] = p[1] * p[2] + p[3] / N;
  p[4] = sqrtf(p[5]) + sinf(p[6]) + p[7] / p[8];
#ifdef __CUDACC_RDC__
  p[9] = 1;
#endif
}
"""


def arithmetic(variant):
    body = f"p[10] = p[11] * p[12] + {variant}.5f;\n  work<3>(p);"
    return (
        f'#include "work.cuh"\n__global__ void __launch_bounds__(64) k(float* p) {{\n  {body}\n}}\n'
    )


@pytest.mark.parametrize(
    "flags",
    [
        "-lineinfo",
        "--fmad=false",
        "--use_fast_math",
        "--prec-div=false --ftz=true -maxrregcount=32",
        "-restrict",
        "-rdc=true",
        "-std=c++14",
    ],
)
def test_code_is_generated_by_the_users_flags(eager, flags):
    eager.write("work.cuh", ARITHMETIC)
    theirs, ours = third_compile(eager, arithmetic, f"{flags} {PTX}")
    assert ours.files == theirs.files


def test_verify_compares_with_plain_nvcc(eager):
    arguments = "-arch=sm_80 -lineinfo -MD -c a.cu -o a.o"
    third_compile(eager, CASES["array"].source, arguments)
    run = eager.cukiln(arguments, env={"CUKILN_VERIFY": "1"})
    assert run.err == "cukiln: verify: the device code is byte for byte nvcc's\n"
    assert sorted(run.files) == ["a.d", "a.o"]


def test_verify_reports_a_difference(lab):
    """This nvcc compiles other code when it is asked to keep its files, as the check does."""
    nvcc = lab.script(
        "bin/nvcc", f'case "$*" in *--keep*) X=-DMORE;; esac\nexec {lab.compiler} $X "$@"'
    )
    more = "#ifdef MORE\n__shared__ int s[9]; s[*p] = 1; __syncthreads(); *p = s[1];\n#endif\n"
    extra = "#ifdef MORE\n__device__ int extra;\n#endif\n"
    lab.write("a.cu", f'{extra}extern "C" __global__ void k(int* p) {{\n{more}}}\n')
    run = lab.command(f"{nvcc} -arch=sm_80 -cubin a.cu", env={"CUKILN_VERIFY": "1"})
    assert run.status == 0
    for part in (
        "only nvcc has the symbol extra",
        "k: shared bytes: nvcc 36",
        "k: registers",
        "k: opcode",
    ):
        assert part in run.err


def test_errors_and_warnings_are_nvccs(eager):
    checked = (
        "template <int N> __device__ void checked(int* p) { static_assert(N > 0); int x[N]; }\n"
    )
    eager.write("lib.cuh", LIBRARY + checked)
    third_compile(eager, CASES["literal"].source, PTX)
    for body, status in (
        ("int unused;\nlib::store<1234>(out);", 0),
        ("int unused; lib::store<1234>(out);", 0),
        ("lib::store<1234>(1.5);", 1),
        ("checked<2>(out);", 0),
        ("checked<2>(out + 1);", 0),
        ("checked<0>(out);", 1),
    ):
        eager.write("a.cu", Case(body, 0).source(1))
        theirs, _ = eager.both(PTX)
        assert (theirs.status, bool(theirs.err)) == (status, True)


@pytest.mark.full
@pytest.mark.parametrize("generate", [workloads.tilegen, workloads.hand_written])
def test_a_cute_gemm(any_lab, generate):
    for variant in range(3):
        source = any_lab.write(f"k{variant}.cu", generate(variant))
        arguments = " ".join(workloads.shared_library(source, workloads.TILEGEN_INCLUDES, arch=90))
        run = any_lab.cukiln(arguments)
    assert "snapshot" in run.log["reused"]
    source.write_text(generate(3))
    any_lab.same_bytes(arguments)
