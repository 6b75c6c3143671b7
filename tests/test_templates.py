"""A template call keeps its meaning, whatever the store has seen."""

import pytest
from support.template_cases import CASES, LIBRARY, Case

from bench import workloads

PTX = "-arch=sm_80 -ptx a.cu"


HAZARDS = {
    "specialised class",
    "partly specialised class",
    "reopened namespace",
    "global overload",
    "global operator, only detected",
    "completed class",
    "function defined later",
    "pragma",
}

NOT_REHEARSED = {"own variable", "templated caller"}  # The second declares a `get`.


@pytest.fixture
def library(any_lab):
    any_lab.env["CUKILN_TEMPLATE_SECONDS"] = "0"
    any_lab.write("lib.cuh", LIBRARY)
    return any_lab


def after_a_rehearsal(lab, earlier, source, arguments):
    lab.write("a.cu", earlier)
    run = lab.cukiln(arguments)
    assert run.log["outcome"] == "compiled", run.err
    lab.finish_idle_work()
    lab.write("a.cu", source)
    return lab.both(arguments)


@pytest.mark.sampled
@pytest.mark.parametrize("name", CASES)
def test_call(library, name):
    case = CASES[name]
    earlier = Case(case.body, 0) if name in HAZARDS else case
    theirs, ours = after_a_rehearsal(library, earlier.source(1), case.source(2), PTX)
    assert f", {case.expected};" in theirs.files["a.ptx"].decode()
    assert ours.files == theirs.files
    assert ("template" in ours.log["reused"]) == (name not in {*HAZARDS, *NOT_REHEARSED}), (
        ours.notes
    )


@pytest.mark.full
def test_one_store_serves_all_the_cases_in_turn(library):
    """Equal call text must not bring in code that was made for another meaning."""
    plain = [
        Case(CASES[name].body, 1000)
        for name in ("specialised class", "global overload", "global operator, only detected")
    ]
    for case in [*plain, *CASES.values()]:
        library.write("a.cu", case.source(1))
        theirs, ours = library.both(PTX)
        assert ours.files == theirs.files, case
        library.finish_idle_work()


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
def test_code_is_generated_by_the_users_flags(library, flags):
    library.write("work.cuh", ARITHMETIC)
    theirs, ours = after_a_rehearsal(library, arithmetic(1), arithmetic(2), f"{flags} {PTX}")
    assert ours.files == theirs.files


def test_errors_and_warnings_are_nvccs(library):
    checked = (
        "template <int N> __device__ void checked(int* p) { static_assert(N > 0); int x[N]; }\n"
    )
    library.write("lib.cuh", LIBRARY + checked)
    after_a_rehearsal(library, CASES["literal"].source(1), CASES["literal"].source(2), PTX)
    for body, status in (
        ("int unused;\nlib::store<1234>(out);", 0),
        ("int unused; lib::store<1234>(out);", 0),
        ("lib::store<1234>(1.5);", 1),
        ("checked<2>(out);", 0),
        ("checked<2>(out + 1);", 0),
        ("checked<0>(out);", 1),
    ):
        library.write("a.cu", Case(body, 0).source(1))
        theirs, _ = library.both(PTX)
        assert (theirs.status, bool(theirs.err)) == (status, True)


@pytest.mark.full
@pytest.mark.parametrize("generate", [workloads.tilegen, workloads.hand_written])
def test_a_cute_gemm(any_lab, generate):
    for variant in range(2):
        source = any_lab.write(f"k{variant}.cu", generate(variant))
        arguments = " ".join(workloads.shared_library(source, workloads.TILEGEN_INCLUDES, arch=90))
        run = any_lab.cukiln(arguments)
        any_lab.finish_idle_work()
    assert "template" in run.log["reused"], run.notes
    source.write_text(generate(3))
    any_lab.same_bytes(arguments)
