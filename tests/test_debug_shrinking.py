"""Shrunk PTX means the same, assembles, and has valid DWARF."""

import re
import subprocess

import pytest
from support import debug_cases as cases
from support.ptx_machine import Machine

from bench import tools

PLUMBING = "--plumbing third_party"


def ptx_of(lab, options="", flags=""):
    run = lab.command(f"debug {options} nvcc -std=c++17 --ptx {flags} a.cu")
    assert run.status == 0 and run.log["outcome"] != "passthrough", run.err
    return run.files["a.ptx"].decode()


def plain_ptx(lab, flags=""):
    return lab.nvcc(f"-G -std=c++17 --ptx {flags} a.cu").files["a.ptx"].decode()


def functions_of(ptx):
    return set(Machine(ptx).functions)


def dwarf_of(lab, ptx):
    """Assembles it, and gives the dump of its DWARF, which must be valid."""
    lab.write("checked.ptx", ptx)
    assembled = lab.nvcc("-G --cubin checked.ptx")
    assert assembled.status == 0, assembled.err
    cubin = lab.folder / "checked.cubin"
    dump = subprocess.run(
        ["llvm-dwarfdump", "--debug-info", cubin], capture_output=True, text=True, check=True
    ).stdout
    entries = set(re.findall(r"^(0x[0-9a-f]{8}): +DW_TAG", dump, re.MULTILINE))
    references = re.findall(
        r"DW_AT_(?:type|abstract_origin|specification)\s+\((0x[0-9a-f]{8})", dump
    )
    assert references and entries.issuperset(references)
    assert dump.rstrip().endswith("NULL") and "_unknown" not in dump
    return dump


@pytest.fixture(params=["sm_80", "sm_100a"])
def any_lab(any_lab, request):
    """From sm_100 on, cicc has another back end, which writes other PTX and DWARF."""
    any_lab.env["NVCC_APPEND_FLAGS"] = f"-arch={request.param}"
    return any_lab


@pytest.fixture
def effects(any_lab):
    any_lab.write(cases.LIBRARY_PATH, cases.LIBRARY)
    any_lab.write("a.cu", cases.EFFECTS_KERNEL)
    return any_lab


@pytest.mark.parametrize("options", ["", PLUMBING])
def test_effects_in_odd_places_survive(effects, options):
    theirs = Machine(plain_ptx(effects)).run_kernel("k", 16)
    assert theirs[0] == cases.EFFECTS and {"said 7\n", "volatile ld"} < set(theirs[1])
    ptx = ptx_of(effects, options)
    assert Machine(ptx).run_kernel("k", 16) == theirs
    assert not any("idle" in name for name in functions_of(ptx))
    dump = dwarf_of(effects, ptx)
    assert all(f'("{name}")' in dump for name in ("twelve", "out", "never_needed"))
    assert '("idle<' not in dump


@pytest.mark.parametrize(
    "options", ["--step-into-all", "--step-into kit.cuh", "--step-into 'third_party/*'"]
)
def test_more_can_be_left_to_step_into(lab, options):
    lab.write(cases.LIBRARY_PATH, cases.LIBRARY)
    lab.write("a.cu", cases.EFFECTS_KERNEL)
    ptx = ptx_of(lab, f"{PLUMBING} {options}")
    assert sum("idle" in name for name in functions_of(ptx)) == 21
    assert '("idle<20>")' in dwarf_of(lab, ptx)


def test_the_users_own_headers_are_never_hidden(lab):
    lab.write("include/kit.cuh", cases.LIBRARY)
    lab.write("a.cu", cases.EFFECTS_KERNEL.replace(cases.LIBRARY_PATH, "include/kit.cuh"))
    assert functions_of(ptx_of(lab)) == functions_of(ptx_of(lab, "--step-into-all"))
    assert len(functions_of(ptx_of(lab, "--library include"))) < len(functions_of(ptx_of(lab))) - 20


@pytest.mark.parametrize("first", [0, pytest.param(20, marks=pytest.mark.full)])
def test_random_plumbing_gives_the_same_results(any_lab, first):
    seeds = range(first, first + 20)
    for seed in seeds:
        any_lab.write(f"third_party/{seed}.cuh", cases.random_library(seed))
    any_lab.write("a.cu", cases.random_kernel(seeds))
    whole, shrunk = ptx_of(any_lab, "--step-into-all", "-w"), ptx_of(any_lab, PLUMBING, "-w")
    assert shrunk.count("\tst.") < 0.8 * whole.count("\tst.")
    machines = Machine(whole), Machine(shrunk)
    for seed in seeds:
        theirs, ours = (machine.run_kernel(f"k{seed}", 14 * 9) for machine in machines)
        assert ours == theirs, seed


def test_cute_loses_its_plumbing_and_keeps_its_algorithms(any_lab):
    any_lab.write("a.cu", cases.CUTE_KERNEL)
    flags = f"-w -I{tools.CUTLASS}"
    whole, shrunk = ptx_of(any_lab, "--step-into-all", flags), ptx_of(any_lab, "", flags)
    for ptx in (whole, shrunk):
        assert Machine(ptx).run_kernel("k", 5)[0] == cases.CUTE_RESULT
    assert len(functions_of(shrunk)) < len(functions_of(whole)) / 3
    dump = dwarf_of(any_lab, shrunk)
    assert all(f'DW_AT_name\t("{name}' in dump for name in ("gemm<", "copy<", 'layout"', 'rows"'))


def test_relocatable_code_links_with_templates_that_another_file_instantiates(lab):
    lab.write("third_party/t.cuh", "template <class T> __device__ T twice(T x) { return x + x; }\n")
    lab.write("made.cu", '#include "third_party/t.cuh"\ntemplate __device__ int twice(int);\n')
    used = (
        "template <class T> __device__ T twice(T);\n__global__ void k(int* p) { *p = twice(*p); }\n"
    )
    lab.write("used.cu", used + "int main() {}\n")
    run = lab.command(f"debug {PLUMBING} nvcc -rdc=true -arch=sm_80 made.cu used.cu")
    assert run.status == 0 and run.log["outcome"] == "compiled", run.err


def test_ptx_that_is_not_understood_is_left_to_nvcc(lab):
    lab.write(
        "a.cu",
        '__global__ void k() { asm("}\\n.section .debug_mine { .b8 1 }\\n.func f() {"); }\n',
    )
    run = lab.command("debug nvcc --ptx a.cu")
    assert run.status == 0 and b".debug_mine" in run.files["a.ptx"]
    assert re.search(r"plain nvcc -G runs.*line \d+ of the PTX: this section is unknown", run.err)


CARRY = """\
#define WRAP(name, op) __device__ __forceinline__ unsigned name(unsigned a, unsigned b) { \\
  asm volatile(op " %0, %0, %1;" : "+r"(a) : "r"(b)); return a; }
WRAP(add_low, "add.cc.u32")
WRAP(add_high, "addc.u32")
__device__ __forceinline__ unsigned relay(unsigned a, unsigned b) { return add_high(a, b); }
__device__ __forceinline__ void both(unsigned* p) {
  p[0] = add_low(p[0], 1), p[1] = HIGH(p[1], 0);
}
__global__ void k(unsigned* p) { both(p); }
"""


def test_a_carry_never_crosses_a_call(lab):
    lab.write("a.cu", CARRY)
    assert functions_of(ptx_of(lab, flags="-DHIGH=add_high")) == {"_Z4bothPj", "_Z1kPj"}
    run = lab.command("debug nvcc -DHIGH=relay --ptx a.cu")
    assert "`addc` in relay may count on being inlined" in run.err
    assert functions_of(run.files["a.ptx"].decode()) == {"_Z1kPj"}


def test_each_file_keeps_its_own_body_of_what_was_inlined(any_lab):
    for name, factor in (("a", 3), ("b", 5)):
        helper = f"__device__ __forceinline__ int scale(int x) {{ return {factor} * x; }}\n"
        any_lab.write(
            f"{name}.cu", f"{helper}__global__ void {name}(int* p) {{ *p = scale(*p); }}\n"
        )
    assert any_lab.command("debug nvcc -dc a.cu b.cu").log["outcome"] == "compiled"
    assert any_lab.nvcc("-G -dlink --cubin a.o b.o -o both.cubin").status == 0
    symbols = any_lab.run(["readelf", "-sW", "both.cubin"]).out
    assert len(re.findall(r"FUNC +LOCAL .*_Z5scalei", symbols)) == 2


def test_a_template_that_is_declared_weak_is_still_called(lab):
    hook = "template <class T> __device__ __attribute__((weak)) void hook(T*) {}\n"
    lab.write(
        "third_party/l.h", hook + "template <class T> __device__ void run(T* p) { hook(p); }\n"
    )
    lab.write("a.cu", '#include "third_party/l.h"\n__global__ void k(int* p) { run(p); }\n')
    assert re.search(r"call.uni\s+_Z4hook", ptx_of(lab, flags="-rdc=true"))


def test_repositories_decide_whose_code_it_is_also_through_links(lab):
    lab.write("real/.git/HEAD", "")
    lab.write(
        "real/inc/get.h",
        "__device__ inline void idle(int) {}\n__device__ inline void get() { idle(1); }\n",
    )
    lab.write("real/a.cu", '#include "get.h"\n__global__ void k() { get(); }\n')
    (lab.folder / "link").symlink_to("real")
    command = f"debug nvcc --ptx -I{lab.folder}/link/inc {lab.folder}/link/a.cu"
    assert b"idle" in lab.command(command).files["a.ptx"]
    lab.write("real/inc/.git", "gitdir: elsewhere")
    assert b"idle" not in lab.command(command).files["a.ptx"]
