"""Each usual form of command gives nvcc's own files, messages and status, byte for byte."""

import pytest
from support.lab import messages
from support.sources import LIBRARY, kernel

from bench import tools

TWO_TARGETS = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=[sm_90,compute_90]"
FORMS = {
    "object": "-arch=sm_80 -c a.cu",
    "optimised": "-arch=sm_90a -O3 -lineinfo -std=c++20 -Xcompiler -Wall,-fPIC -c a.cu -o out/a.o",
    "relocatable": "-arch=sm_80 -dc a.cu",
    "executable": "-arch=sm_80 a.cu other.cu host.cpp -o program",
    "shared": "-arch=sm_80 --shared -Xcompiler -fPIC -lineinfo a.cu -o a.so",
    "cubin": "--cubin -arch=sm_90 --use_fast_math -lineinfo -Xptxas -v a.cu",
    "ptx": "--ptx -arch=sm_100a -lineinfo a.cu",
    "fatbin": f"--fatbin {TWO_TARGETS} a.cu",
    "threads": "-t 2 -gencode arch=compute_80,code=sm_80 -arch=sm_90 -c a.cu",
    "dependencies": "-arch=sm_80 -isystem out -MD -MP -MF out/a.d -c a.cu",
    "own dependencies": "-arch=sm_80 -MMD -MT target -odir out -c a.cu",
    "only dependencies": "-arch=sm_80 -x cu a.cu -M -MT a.o -o out/a.d",
    "only own dependencies": "-arch=sm_80 -MM -MP -odir out -o a.d a.cu",
    "object folder": "-arch=sm_80 --objdir-as-tempdir -c a.cu -o out/a.o",
    "language": "-arch=sm_80 -x cu -ccbin g++ -optf flags.txt -c a.cu",
    "seed": "-arch=sm_80 --frandom-seed=bazel-out/a.o -c a.cu",
    "run path": "-arch=sm_80 --shared -Xcompiler -fPIC -Xlinker '-rpath=\\$ORIGIN' a.cu",
    "lambdas": "-arch=sm_80 --extended-lambda --expt-relaxed-constexpr -c a.cu",
    "named warning": "-arch=sm_80 --extended-lambda -Wext-lambda-captures-this -c a.cu",
}


def set_up(lab):
    lab.write("lib.cuh", LIBRARY)
    lab.write("other.cu", "__global__ void other(int* p) { *p = 1; }\n")
    lab.write("host.cpp", "int host() { return 1; }\n")
    lab.write("flags.txt", '-DONE=1\r\n-I "my folder"\r\n')
    lab.write("out/keep", "")


@pytest.mark.sampled
@pytest.mark.parametrize("form", FORMS)
def test_form_is_nvccs_own_when_warm(any_lab, form):
    if form == "seed" and "--frandom-seed" not in any_lab.nvcc("--help").out:
        pytest.skip("this nvcc has no --frandom-seed")
    set_up(any_lab)
    for value in (1, 2):
        any_lab.write("a.cu", kernel(value, main=True))
        assert any_lab.cukiln(FORMS[form]).log["outcome"] == "compiled"
    any_lab.finish_idle_work()
    any_lab.write("a.cu", kernel(3, main=True))
    warm = any_lab.same_bytes(FORMS[form])
    assert "snapshot" in warm.log["reused"]
    whole = "no reuse of kernels: cicc's flag --device-c needs the whole file"
    assert warm.notes == (whole if form == "relocatable" else "")
    again = any_lab.cukiln(FORMS[form])
    assert (again.log["outcome"], again.files, again.err) == ("hit", warm.files, warm.err)


@pytest.mark.parametrize("flags", ["-dc -dlto", "-G -cubin", "-ltoir -dlto -rdc=true"])
def test_outputs_that_cannot_be_renamed_take_the_ordinary_way(any_lab, flags):
    set_up(any_lab)
    any_lab.write("a.cu", kernel(1))
    theirs, ours = any_lab.both(f"-arch=sm_80 {flags} a.cu")
    assert ours.log["outcome"] == "compiled"
    assert "no snapshot for cicc" in ours.notes
    # Both name nvcc's temporary files, so sizes are all that two runs of nvcc have in common.
    for name, content in theirs.files.items():
        assert len(ours.files[name]) == pytest.approx(len(content), rel=0.02)


def test_separate_compilation_links_and_runs(any_lab):
    any_lab.write("a.cu", "__device__ int f() { return 7; }\n")
    main = "#include <cstdio>\n__device__ int f();\n__global__ void k(int* p) { *p = f(); }\n"
    any_lab.write("b.cu", main + 'int main() { puts("linked"); }\n')
    any_lab.same_bytes("-arch=sm_80 -dc a.cu b.cu")
    any_lab.same_bytes("-arch=sm_80 -dlink a.o b.o -o link.o")
    assert any_lab.same_bytes("-arch=sm_80 a.o b.o -o program").log["outcome"] == "compiled"
    assert any_lab.run(["./program"]).out == "linked\n"


def test_link_time_optimisation_ends_as_under_nvcc(any_lab):
    """On a toolkit without nvvm/lib64, that is with nvcc's error."""
    any_lab.write("a.cu", "__global__ void k(int* p) { *p = 1; }\nint main() { return 5; }\n")
    theirs, ours = any_lab.both("-arch=sm_80 -dlto a.cu -o program")
    assert ours.log["outcome"] == "compiled"
    assert theirs.status or any_lab.run(["./program"]).status == 5


def test_a_symbol_version_has_the_outputs_own_name(lab):
    lab.write("a.cu", '__global__ void k() {}\nextern "C" int answer() { return 42; }\n')
    lab.same_bytes("-shared -Xcompiler -fPIC -Xlinker --default-symver a.cu -o libanswer.so")


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("flags", "variables"),
    [
        ("-Xcompiler -O3,-fopt-info-vec=side.txt", {}),
        ("-Xcudafe --xref=side.txt", {}),
        ("", {"DEPENDENCIES_OUTPUT": "side.txt"}),
    ],
)
def test_a_file_that_a_tool_writes_aside_is_written_each_time(lab, flags, variables):
    lab.write("a.cu", "void f(int* a) { for (int i = 0; i < 999; ++i) a[i] += i; }\n")
    for _ in range(2):
        assert lab.cukiln(f"{flags} -c a.cu", env=variables).files["side.txt"]
        (lab.folder / "side.txt").unlink()


@pytest.mark.parametrize("flags", ["-MMD", "-MD,-MP,-MF,own.d,-MT,target"])
def test_the_host_compilers_own_dependency_file(lab, flags):
    for value in (1, 2, 2):
        lab.write("a.cu", f"__global__ void k(int* p) {{ *p = {value}; }}\n")
        theirs, ours = lab.both(f"-Xcompiler {flags} -c a.cu -o 'my a.o'")
        assert ours.log["outcome"] != "passthrough"
        (name,) = set(ours.files) - {"my a.o"}
        rules = [
            messages(run.files[name].decode()).replace("\\\n", "").split() for run in (theirs, ours)
        ]
        assert rules[0] == rules[1]


def test_keep_leaves_nvccs_intermediate_files(any_lab):
    set_up(any_lab)
    any_lab.write("a.cu", kernel(1))
    for _ in range(2):
        ours = any_lab.same_bytes(f"{TWO_TARGETS} --keep --keep-dir out -c a.cu")
        assert ours.log["outcome"] == "compiled"
        assert len(ours.files) > 15


def test_verbose_prints_nvccs_commands(any_lab):
    set_up(any_lab)
    any_lab.write("a.cu", kernel(1))
    ours = any_lab.same_bytes("-arch=sm_80 --verbose -Xptxas -v -c a.cu")
    assert ours.log["outcome"] == "compiled"
    assert (
        ours.err.index("#$ ptxas") < ours.err.index("ptxas info") < ours.err.index("#$ fatbinary")
    )


def test_flags_from_the_environment_reach_the_plan(lab):
    lab.write("a.cu", "__global__ void k(int* p) { *p = FIRST; }\n")
    flags = {"NVCC_PREPEND_FLAGS": "-DFIRST=1 -MMD", "NVCC_APPEND_FLAGS": "-MT custom"}
    assert lab.same_bytes("-c a.cu", env=flags).files["a.d"].startswith(b"custom :")


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("arguments", "status", "reason"),
    [
        ("--version", 0, "--version is left to nvcc"),
        ("-E a.cu", 0, "-E is left to nvcc"),
        ("-M -MMD a.cu -o a.d", 0, "with and without system headers"),
        ("-M a.cu", 0, "dependencies on standard output are left to nvcc"),
        ("--no-such-flag -c a.cu", 1, "unknown option"),
        ("-arch=sm_1 -c a.cu", 1, "nvcc refuses"),
        ("-c a.cu -o missing/a.o", 1, "cannot write missing/a.o"),
        ("-ptx a.cu -o /dev/null", 0, "not a regular file"),
        ("-Xcompiler -fstack-usage -c a.cu", 0, "effects beyond"),
        ("-Xcompiler @side.rsp -c a.cu", 0, "not in nvcc's plan"),
        ("-Xcompiler '-DX=$HOME' -c a.cu", 0, "needs a shell"),
    ],
)
def test_the_rest_goes_to_nvcc_with_a_reason(lab, arguments, status, reason):
    lab.write("a.cu", "__global__ void k() {}\n")
    lab.write("side.rsp", "-fstack-usage\n")
    _, ours = lab.both(arguments)
    assert (ours.status, ours.log["outcome"]) == (status, "passthrough")
    assert reason in ours.log["reason"]


def test_an_output_that_is_a_link_is_written_through(lab):
    lab.write("a.cu", "__global__ void k() {}\n")
    assert lab.cukiln("-ptx a.cu").log["outcome"] == "compiled"
    (lab.folder / "a.ptx").rename(lab.folder / "real.ptx")
    (lab.folder / "a.ptx").symlink_to("real.ptx")
    assert lab.cukiln("-ptx a.cu").log["outcome"] == "passthrough"
    assert (lab.folder / "a.ptx").is_symlink()


def test_messages_to_a_terminal_keep_their_colours(lab):
    lab.write("a.cu", "#warning careful\n__global__ void k() { int unused; }\n")
    spawn = "import pty, sys; sys.exit(pty.spawn(sys.argv[1:]))"
    outputs = [
        lab.run(
            ["python3", "-c", spawn, *launcher, "nvcc", "-c", "a.cu"], env={"TERM": "xterm"}
        ).out
        for launcher in ([], [tools.CUKILN], [tools.CUKILN])
    ]
    assert "\x1b[" in outputs[0]
    assert outputs[1:] == outputs[:1] * 2
    assert "\x1b[" not in lab.cukiln("-c a.cu").err
