"""A compile that fails gives nvcc's messages, status and files, and nvcc does not run again."""

import pytest
from support.sources import LIBRARY, kernel

STRICT = """\
#pragma GCC diagnostic push
#pragma GCC diagnostic error "-Wconversion"
template <class T> int narrow(T value) { return value; }
#pragma GCC diagnostic pop
"""
MISTAKES = {
    "preprocessor": '#include "missing.h"',
    "front end": "__global__ void bad() { undeclared(); }",
    "device pass": "__global__ void bad() {\n#ifdef __CUDA_ARCH__\nundeclared();\n#endif\n}",
    "ptxas": '__global__ void bad() { asm volatile("no_such;"); }',
    "host compiler": "int bad(long x) { return narrow(x); }",
    "warning first": "__global__ void lax() { int unused; }\nint bad = ;",
}


@pytest.mark.parametrize(
    "flags",
    [
        "-arch=sm_80 -MD -c",
        pytest.param("-gencode arch=compute_80,code=sm_80 -arch=sm_90 -v", marks=pytest.mark.full),
    ],
)
def test_a_mistake_in_each_stage(any_lab, flags):
    lab = any_lab
    lab.write("lib.cuh", LIBRARY + STRICT)
    for value in (1, 2):
        lab.write("a.cu", kernel(value, main=True))
        assert lab.cukiln(f"{flags} a.cu").status == 0
    lab.finish_idle_work()
    for name, mistake in MISTAKES.items():
        lab.write("a.cu", f"{kernel(3, main=True)}{mistake}\n")
        theirs, ours = lab.both(f"{flags} a.cu")
        assert theirs.status != 0, name
        assert (ours.log["outcome"], ours.log["status"]) == ("compiled", theirs.status), name
        assert "snapshot" in ours.log["reused"], name


def test_a_link_that_fails_removes_the_old_program(lab):
    lab.write("a.cu", "int missing();\nint main() { return missing(); }\n")
    for run in (lab.nvcc, lab.cukiln):
        old = lab.write("a.out", "old")
        assert "missing" in run("a.cu").err
        assert not old.exists()


def test_an_error_is_not_remembered(lab):
    lab.write("a.cu", '#include "late.h"\n__global__ void k() {}\n')
    lab.same_bytes("-ptx a.cu", status=1)
    lab.write("late.h", "")
    lab.same_bytes("-ptx a.cu")
