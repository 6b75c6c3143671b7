"""cukiln as CMake's launcher, as a link named nvcc, under make, and in batches."""

import json
import os

import pytest
from support.sources import LIBRARY, kernel

from bench import tools

PROJECT = """\
cmake_minimum_required(VERSION 3.22)
project(demo LANGUAGES CXX CUDA)
add_executable(demo a.cu)
target_include_directories(demo PRIVATE "my headers")
target_compile_definitions(demo PRIVATE "GREETING=\\"two words\\"")
"""


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_cmake_launcher(lab, generator):
    lab.write("CMakeLists.txt", PROJECT)
    lab.write("my headers/lib.cuh", LIBRARY + "#define VALUE 1\n")
    lab.write("a.cu", kernel("VALUE", main=True))
    options = [
        f"-DCMAKE_CUDA_COMPILER_LAUNCHER={tools.CUKILN}",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
    ]
    configured = lab.run(
        ["cmake", "-Bbuild", "-G", generator, "-DCMAKE_CUDA_ARCHITECTURES=80", *options]
    )
    assert configured.status == 0, configured.err
    for value in (1, 2):
        lab.write("my headers/lib.cuh", LIBRARY + f"#define VALUE {value}\n")
        built = lab.run(["cmake", "--build", "build"])
        assert built.log.get("outcome") == "compiled", built.out + built.err
        assert lab.run(["build/demo"]).out == f"{value}\n"
    batch = lab.command("batch build")
    assert batch.status == 0 and batch.log["outcome"] != "passthrough"


def test_make_sees_a_header_edit_after_a_batch(lab):
    lab.write("CMakeLists.txt", PROJECT)
    lab.write("my headers/lib.cuh", LIBRARY + "#define VALUE 1\n")
    lab.write("a.cu", kernel("VALUE", main=True))
    options = ["-DCMAKE_CUDA_ARCHITECTURES=80", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    assert lab.run(["cmake", "-Bbuild", "-GUnix Makefiles", *options]).status == 0
    assert lab.command("batch build").status == 0
    for value in (1, 2):
        assert lab.run(["cmake", "--build", "build"]).status == 0
        assert lab.run(["build/demo"]).out == f"{value}\n"
        lab.write("my headers/lib.cuh", LIBRARY + "#define VALUE 2\n")


def test_batch_takes_ninjas_own_database(lab):
    lab.write("k.cu", "__global__ void k() {}\n")
    rules = "rule cuda\n  command = nvcc -ptx $in\nbuild k.ptx: cuda k.cu\nbuild all: phony k.ptx\n"
    lab.write("build.ninja", rules)
    lab.write("compile_commands.json", lab.run(["ninja", "-t", "compdb"]).out)
    run = lab.command("batch .")
    assert (run.status, list(run.files)) == (0, ["k.ptx"])


def test_a_link_named_nvcc(any_lab):
    (any_lab.folder / "bin").mkdir()
    (any_lab.folder / "bin/nvcc").symlink_to(tools.CUKILN)
    any_lab.env["PATH"] = f"{any_lab.folder}/bin:{any_lab.env['PATH']}"
    any_lab.write("a.cu", "__global__ void k() {}\n")
    assert any_lab.run(["nvcc", "--version"]).out == any_lab.nvcc("--version").out
    run = any_lab.run(["bin/nvcc", "-arch=sm_80", "-ptx", "a.cu"])
    assert run.log["outcome"] == "compiled"
    assert run.files == any_lab.nvcc("-arch=sm_80 -ptx a.cu").files
    assert any_lab.command("bin/nvcc -arch=sm_80 -ptx a.cu").log["outcome"] == "hit"


def test_a_script_named_nvcc_that_calls_cukiln_ends(lab):
    lab.script("bin/nvcc", f'exec {tools.CUKILN} nvcc "$@"')
    run = lab.run(["bin/nvcc", "--version"], env={"PATH": f"{lab.folder}/bin:{lab.env['PATH']}"})
    assert run.status != 0
    assert "set CUKILN_NVCC" in run.err


def most_at_once(lab, command, **options):
    """Each of the compile's three preprocessor runs notes its start and its end."""
    note = f'case "$*" in *a.cu*) echo $1 >> {lab.root}/events;; esac'
    lab.script("bin/g++", f'note() {{ {note}; }}\nnote 1 "$@"\n/usr/bin/g++ "$@"\nnote -1 "$@"')
    lab.write("a.cu", "#include <map>\n#include <regex>\n__global__ void k() {}\n")
    run = lab.run(command, **options)
    assert (run.status, run.log["outcome"]) == (0, "compiled"), run.err
    assert "jobserver" not in run.err  # make complains of tokens that were not returned.
    changes = [int(line) for line in (lab.root / "events").read_text().split()]
    return max(sum(changes[: index + 1]) for index in range(len(changes)))


COMPILE = f"{tools.CUKILN} nvcc -ccbin bin/g++ -arch=sm_90a -c a.cu"


@pytest.mark.sampled
@pytest.mark.parametrize(("jobs", "expected"), [("1", 1), ("2", 2), ("8", 3)])
def test_passes_run_side_by_side(lab, jobs, expected):
    assert most_at_once(lab, COMPILE.split(), env={"CUKILN_JOBS": jobs}) == expected


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("jobs", "mark", "expected"), [("-j2", "+", 2), ("-j8", "+", 3), ("-j2", "", 1)]
)
def test_makes_jobserver_sets_the_limit(lab, jobs, mark, expected):
    lab.write("Makefile", f"a.o:\n\t{mark}{COMPILE}\n")
    found = most_at_once(lab, ["make", jobs], env={"CUKILN_JOBS": "8"})
    # From 4.4 on, make lends its tokens to every recipe.
    assert found == expected or (not mark and found == 2)


def test_a_jobserver_on_a_named_pipe_gets_its_tokens_back(lab):
    os.mkfifo(lab.root / "jobs")
    pipe = os.open(lab.root / "jobs", os.O_RDWR | os.O_NONBLOCK)
    os.write(pipe, b"x")
    flags = {"CUKILN_JOBS": "8", "MAKEFLAGS": f"-j2 --jobserver-auth=fifo:{lab.root}/jobs"}
    assert most_at_once(lab, COMPILE.split(), env=flags) == 2
    assert os.read(pipe, 8) == b"x"
    os.close(pipe)


def database(lab, entries):
    text = json.dumps([{"directory": str(lab.folder), **entry} for entry in entries], indent=1)
    lab.write("compile_commands.json", b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode())


def test_batch_reads_shared_headers_once(lab):
    lab.write("lib.cuh", LIBRARY)
    names = [f"k {index}.cu" for index in range(6)]
    for index, name in enumerate(names):
        call = f"lib::scale<{3 + index // 3}>(p + {index});"
        lab.write(name, f'#include "lib.cuh"\n__global__ void k(int* p) {{ {call} }}\n')
    database(lab, [{"file": name, "command": f'nvcc -ptx "{name}"'} for name in names])
    run = lab.command("batch compile_commands.json -j1")
    assert run.out.startswith("6 compiled and 0 failed")
    assert f"[{'#' * 24}] 6/6" in run.err
    assert ["snapshot" in line["reused"] for line in lab.log()] == [False] + [True] * 5
    assert len(run.files) == 6


def test_batch_goes_on_after_a_failure_and_runs_other_compilers_unchanged(lab):
    lab.write("bad.cu", "oops\n")
    lab.write("good.cpp", "int x;\n")
    database(
        lab,
        [
            {"file": "bad.cu", "arguments": ["nvcc", "-c", "bad.cu"]},
            {"file": "lost.cu", "directory": "/no/such/folder", "arguments": ["nvcc", "lost.cu"]},
            {"file": "good.cpp", "command": "g++ -c good.cpp && touch done"},
        ],
    )
    run = lab.command("batch .")
    assert (run.status, sorted(run.files)) == (1, ["done", "good.o"])
    assert run.out.startswith("1 compiled and 2 failed")
    for part in (
        "bad.cu(1): error",
        "the compile of bad.cu exited",
        "/no/such/folder does not exist",
    ):
        assert part in run.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is not JSON"),
        ("[\n{},\n]", "line 3"),
        ('{"a": 1}', "is not a list"),
        ('[{"file": "a.cu"}]', 'entry 1 of db.json cannot be used: it has neither "arguments"'),
        ("[" * 100_000 + "]" * 100_000, "it is not an object"),
    ],
    ids=["empty", "comma", "object", "no command", "deep"],
)
def test_batch_names_what_is_wrong_with_a_database(lab, text, message):
    lab.write("db.json", text)
    run = lab.command("batch db.json")
    assert run.status == 1
    assert message in run.err
