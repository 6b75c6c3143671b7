"""Compiled templates keep a kernel's meaning, or are declined.

CUKILN_TEMPLATE_SECONDS=0 makes every template call count as costly, so small ones can stand in.
"""

import re

import pytest
from support.meaning import elf_sections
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


def instructions(ptx):
    """Each instruction with its constants, but without its registers and its place."""
    lines = re.findall(r"^\t([a-z@].*);", ptx.decode(), re.MULTILINE)
    return sorted(re.sub(r"%\w+|\$L\w+", "_", line) for line in lines)


@pytest.mark.sampled
@pytest.mark.parametrize("name", CASES)
def test_call(eager, name):
    case = CASES[name]
    theirs, ours = third_compile(eager, case.source, PTX)
    assert f", {case.expected};" in theirs.files["a.ptx"].decode()
    if case.declined:
        assert ours.files == theirs.files
        notes = "\n".join(note for line in eager.log() for note in line["notes"])
        assert notes == "" if case.declined == "-" else case.declined in notes, notes
    else:
        assert ours.log["reused"] == ["snapshot", "template"], ours.notes
        assert instructions(ours.files["a.ptx"]) == instructions(theirs.files["a.ptx"])


def test_one_store_serves_all_the_cases_in_turn(eager):
    """Equal call text must not bring in a module that was made for another meaning."""
    eager.env["CUKILN_SHARED_CALLS"] = "1"
    plain = [
        Case(CASES[name].body, 1000)
        for name in ("specialised class", "global overload", "global operator, only detected")
    ]
    for case in [*plain, *CASES.values()]:
        eager.write("a.cu", case.source(1))
        theirs, ours = eager.both(PTX)
        assert instructions(ours.files["a.ptx"]) == instructions(theirs.files["a.ptx"]), case
    assert eager.stats()["reused"]["template"] > 0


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
    "flags", ["", "--fmad=false", "--use_fast_math", "--prec-div=false --ftz=true -maxrregcount=32"]
)
def test_the_link_generates_code_by_the_users_flags(eager, flags):
    eager.write("work.cuh", ARITHMETIC)
    theirs, ours = third_compile(eager, arithmetic, f"{flags} {PTX}")
    assert "template" in ours.log["reused"], ours.notes

    def floating(run):
        return [line.split()[0] for line in instructions(run.files["a.ptx"]) if ".f32" in line]

    assert floating(ours) == floating(theirs)


@pytest.mark.parametrize("flags", ["-restrict", "-rdc=true", "-std=c++14"])
def test_a_flag_that_the_link_lacks_declines(eager, flags):
    eager.write("work.cuh", ARITHMETIC)
    theirs, ours = third_compile(eager, arithmetic, f"{flags} {PTX}")
    assert ours.files == theirs.files
    assert "has no known equal in the link" in ours.notes


def test_line_information_points_at_the_users_source(eager):
    eager.write("work.cuh", ARITHMETIC)
    _, ours = third_compile(eager, arithmetic, f"-lineinfo {PTX}")
    ptx = ours.files["a.ptx"].decode()
    assert "template" in ours.log["reused"]
    files = dict(re.findall(r'\.file\t(\d+) "(.*)"', ptx))
    source, header = (
        next(number for number, path in files.items() if path == str(eager.folder / name))
        for name in ("a.cu", "work.cuh")
    )
    assert re.search(rf"\.loc\t{header} 3 \d+, function_name \S+ inlined_at {source} 4 3", ptx)
    assert set(re.findall(r"(?:\.loc\t|inlined_at )(\d+)", ptx)) <= set(files)
    assert not [path for path in files.values() if "cukiln_" in path]
    assert eager.nvcc("-arch=sm_80 -lineinfo -cubin a.ptx").status == 0


def test_exact_is_never_served_a_linked_result(eager):
    eager.write("work.cuh", ARITHMETIC)
    arguments = "-arch=sm_80 -lineinfo -cubin a.cu"
    theirs, ours = third_compile(eager, arithmetic, arguments)
    assert "template" in ours.log["reused"]
    exact = eager.cukiln(arguments, env={"CUKILN_EXACT": "1"})
    assert exact.files == theirs.files != ours.files
    assert "template" not in exact.log["reused"]


def test_verify_compares_with_plain_nvcc(eager):
    arguments = "-arch=sm_80 -lineinfo -MD -c a.cu -o a.o"
    third_compile(eager, CASES["array"].source, arguments)
    run = eager.cukiln(arguments, env={"CUKILN_VERIFY": "1"})
    assert "template" in run.log["reused"]
    assert run.err == "cukiln: verify: symbols, resources and instruction counts equal nvcc's\n"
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


def test_a_warning_from_the_headers_alone_does_not_decline(eager):
    eager.write("lib.cuh", LIBRARY + "inline __device__ void lax() { int unused; }\n")
    theirs, ours = third_compile(eager, CASES["literal"].source, PTX)
    assert "unused" in theirs.err
    assert "template" in ours.log["reused"]


def test_a_cheap_call_stays_in_its_kernel(lab):
    lab.write("lib.cuh", LIBRARY)
    theirs, ours = third_compile(lab, CASES["literal"].source, PTX)
    assert (ours.files, ours.log["reused"]) == (theirs.files, ["snapshot"])


@pytest.mark.full
@pytest.mark.parametrize("generate", [workloads.tilegen, workloads.hand_written])
def test_cute_gemm_is_found_by_its_cost(any_lab, generate):
    for variant in range(3):
        source = any_lab.write(f"k{variant}.cu", generate(variant))
        arguments = " ".join(workloads.shared_library(source, workloads.TILEGEN_INCLUDES, arch=90))
        run = any_lab.cukiln(arguments)
    assert run.log["reused"] == ["snapshot", "template"]
    assert re.fullmatch(r"linked tiles::gemm(_into)?", run.notes)
    verified = any_lab.cukiln(arguments, env={"CUKILN_VERIFY": "1"})
    assert not re.search("symbol |registers|bytes|could not", verified.err)
    any_lab.same_bytes(arguments, env={"CUKILN_EXACT": "1"})


@pytest.mark.full
def test_a_linked_gemm_has_nvccs_machine_code(lab):
    """This shape's address arithmetic changes if the call is optimised before it is inlined."""
    source = lab.write("k.cu", workloads.tilegen(1, "64x128x64"))
    arguments = " ".join(workloads.fast_math_cubin(source, workloads.TILEGEN_INCLUDES))
    runs = lab.both(arguments, env={"CUKILN_SHARED_CALLS": "1"})
    assert "linked tiles::gemm" in runs[1].notes
    theirs, ours = (elf_sections(run.files["k.cubin"])[".text.main_kernel"] for run in runs)
    assert ours == theirs
