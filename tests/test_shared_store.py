"""What a second machine takes from the shared store is what nvcc would have made there."""

import os
import shutil

import pytest
from support.features import FEATURES
from support.team import in_checkout, open_team, remote_stats, upload

from bench import tools

full = pytest.mark.full

HEADER = """\
#pragma once
#include <cassert>
namespace lib {
namespace { __device__ int hidden; }
static __device__ int helper(int x) { return x * hidden; }
template <int N> __device__ __forceinline__ void scale(int* p) { assert(*p); *p *= N; }
}  // namespace lib
"""
SOURCE = """\
#include <cstdio>
#include <lib.cuh>
namespace { __global__ void bump(int* p) { lib::hidden = lib::helper(*p); } }
__global__ void fill(int* p) { int unused; lib::scale<3>(p); }
void launch(int* p) { fill<<<1, 1>>>(p); bump<<<1, 1>>>(p); }
int main() { printf("%d\\n", 42); }
"""
SMALL = "#include <value.h>\n__global__ void k(int* p) { *p = VALUE; }\n"
PTX = "-I@/include -ptx @/src/small.cu"


def with_sources(team):
    team.serve()
    team.set(CUKILN_SNAPSHOT_MEMORY="0")
    team.write("include/lib.cuh", HEADER)
    team.write("include/value.h", "#define VALUE 1111\n")
    team.write("src/a.cu", SOURCE)
    team.write("src/small.cu", SMALL)
    team.write("build/.keep", "")
    return team


@pytest.fixture
def team(tmp_path):
    for team in open_team(tmp_path, tools.default_nvcc()):
        yield with_sources(team)


@pytest.fixture(
    params=["default", *(pytest.param(name, marks=full) for name in ("12.8", "newest"))]
)
def any_team(request, tmp_path):
    for team in open_team(tmp_path, tools.TOOLKITS.get(request.param, tools.default_nvcc())):
        yield with_sources(team)


def second_compile(team, arguments, **options):
    """Compiles on the first machine, and then on the second, where it must give nvcc's bytes."""
    upload(team.first, arguments, **options)
    return team.second.same_bytes(in_checkout(team.second, arguments), **options)


def is_remote_hit(run):
    return (run.log["outcome"], run.log["remote"]) == ("hit", True)


def test_an_object_gets_this_checkouts_paths_names_and_messages(any_team):
    arguments = "-arch=sm_80 -lineinfo -MD -I@/include -c @/src/a.cu -o a.o"
    run = second_compile(any_team, arguments, cwd="build")
    lab = any_team.second
    assert is_remote_hit(run), run.log
    assert f"{lab.folder}/src/a.cu(4): warning" in run.err
    assert str(lab.folder).encode() in run.files["build/a.o"]
    again = lab.cukiln(in_checkout(lab, arguments), cwd="build")
    assert (again.log["outcome"], again.log["remote"], again.files) == ("hit", False, run.files)
    assert (remote_stats(any_team.first)["uploads"], remote_stats(lab)["hits"]) == (1, 1)
    lab.write("include/lib.cuh", "#error edited\n")
    assert "edited" in lab.cukiln(in_checkout(lab, arguments), cwd="build").err


@full
@pytest.mark.parametrize(
    "arguments",
    [
        "-arch=sm_80 -DNDEBUG -I../include -c ../src/a.cu",
        "-arch=sm_80 -lineinfo -MMD -MP -isystem @/include -ptx ../src/a.cu",
        "-arch=sm_90a -DNDEBUG -O3 -I@/include -cubin @/src/a.cu",
        "-arch=sm_120 -DNDEBUG -I@/include -cubin @/src/a.cu",
        "-arch=sm_120 -lineinfo -Xptxas -v -I@/include -fatbin @/src/a.cu",
        "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=compute_90"
        " -lineinfo -I@/include -Xcompiler -fPIC,-O2 --shared @/src/a.cu -o a.so",
        "-arch=sm_80 -DNDEBUG -I@/include -dc @/src/a.cu",
        "-arch=sm_80 -rdc=true -lineinfo -I@/include @/src/a.cu @/src/small.cu -L@",
    ],
)
def test_each_form_is_shared(any_team, arguments):
    any_team.set(CUKILN_SNAPSHOT_MEMORY="2G")
    run = second_compile(any_team, arguments, cwd="build")
    assert is_remote_hit(run), run.log


def test_an_edit_on_the_second_machine_takes_the_other_kernels(team):
    """Each is too small to be worth a lookup of its own, as most of a real file's are."""
    body = "".join(f"p[{i}] = p[{i + 1}] * p[{2 * i}] + N;" for i in range(20))
    text = f"template <int N> __global__ void k(float* p) {{ {body} }}\n"
    text += "".join(f"template __global__ void k<{n}>(float*);\n" for n in (4, 5, 6, 7, "%d"))
    team.first.write("src/k.cu", text % 2)
    upload(team.first, "-ptx @/src/k.cu")
    team.second.write("src/k.cu", text % 3)
    run = team.second.same_bytes(in_checkout(team.second, "-ptx @/src/k.cu"))
    assert (run.log["reused"], run.log["remote"]) == (["kernel"], True)
    assert remote_stats(team.second)["with_kernels"] == 1


@full
def test_a_current_folder_above_both_checkouts_plays_no_part(team):
    arguments = "-lineinfo -I@/include -cubin @/src/a.cu -o @/a.cubin"
    run = second_compile(team, arguments, cwd=team.root)
    assert is_remote_hit(run), run.log


@full
def test_host_debug_information_names_this_checkout(any_team):
    arguments = "-g -I../include @/src/a.cu -o program"
    upload(any_team.first, arguments, cwd="build")
    lab = any_team.second
    theirs, ours = lab.both(in_checkout(lab, arguments), cwd="build")
    assert is_remote_hit(ours), ours.log
    assert str(any_team.first.folder).encode() not in ours.files["build/program"]
    assert lab.run(["build/program"]).out == "42\n"
    asked = [
        "-ex",
        "list main",
        "-ex",
        "info source",
        "-ex",
        "info line launch",
        "-ex",
        "ptype fill",
    ]
    lab.write("build/theirs", theirs.files["build/program"])
    shown, expected = (
        lab.run(["gdb", "-nx", "-batch", *asked, f"build/{name}"]).out
        for name in ("program", "theirs")
    )
    assert shown == expected
    assert f"Compilation directory is {lab.folder}/build\n" in shown


# Each puts the checkout's path into the output in a way that cannot be changed afterwards.
TIED = {
    "size of the path": (
        "-ptx",
        "__global__ void k(int* p) { *p = sizeof(__FILE__); }",
        "compute with",
    ),
    "hash of the path": (
        "-ptx",
        "__device__ constexpr int sum(const char* s) { return *s ? *s + sum(s + 1) : 0; }\n"
        "__global__ void k(int* p) { constexpr int n = sum(__FILE__); *p = n; }",
        "compute with",
    ),
    "path as a macro": (
        '-ptx -DWHERE=\\"@/src/x\\"',
        "__global__ void k(int* p) { *p = sizeof WHERE; }",
        "compute with",
    ),
    "caller's path": (
        "-ptx",
        "__device__ constexpr int size(const char* s = __builtin_FILE())"
        "{ int n = 0; while (s[n]) ++n; return n; }\n"
        "__global__ void k(int* p) { constexpr int n = size(); *p = n; }",
        "__builtin_FILE",
    ),
    "a member named like printf": (
        "-ptx",
        "struct Log {"
        "template <int N> __device__ int printf(int, const char (&)[N]) { return N; } };"
        "__global__ void k(int* p) { *p = Log().printf(0, __FILE__); }",
        "compute with",
    ),
    "host assert": (
        "-c",
        "#include <cassert>\nvoid f(int x) { assert(x); }",
        "the host code holds",
    ),
    "part of the path mapped away": (
        "-ptx -Xcompiler -fmacro-prefix-map=/=",
        "__global__ void k(int* p) { *p = sizeof(__FILE__); }",
        "prefix-map",
    ),
    "hash of an anonymous type": (
        "-c",
        FEATURES["anonymous type"].header.replace("@", "")
        + "unsigned f() { constexpr unsigned n = id<Known>(); return n; }",
        "anonymous",
    ),
    "device debugging": ("-G -ptx", "__global__ void k(int* p) { *p = 1; }", "-G writes"),
    "source in PTX": (
        "-lineinfo -src-in-ptx -ptx",
        "__global__ void k(int* p) { *p = 1; }",
        "device code holds",
    ),
    "LTO IR": ("-arch=sm_80 -dlto -dc", "__global__ void k(int* p) { *p = 1; }", "not PTX"),
    "plain C++": ("-x c++ -c", "int size() { return sizeof __FILE__; }", "not CUDA source"),
}


@pytest.mark.parametrize(
    "case",
    [name if index == 0 else pytest.param(name, marks=full) for index, name in enumerate(TIED)],
)
def test_a_result_that_is_tied_to_its_path_serves_only_that_path(team, case):
    flags, source, reason = TIED[case]
    team.write("src/t.cu", source + "\n")
    arguments = f"{flags} @/src/t.cu"
    made = upload(team.first, arguments)
    run = team.second.same_bytes(in_checkout(team.second, arguments))
    assert run.log["outcome"] == "compiled"
    assert reason in run.notes
    team.first.command("clear")
    again = team.first.cukiln(in_checkout(team.first, arguments))
    assert is_remote_hit(again), again.log
    assert again.files == made.files


@full
def test_an_include_folder_that_is_a_link_on_one_machine(team):
    system = team.first.write(team.root / "env/include/value.h", "#define VALUE 2222\n").parent
    (system / "python").mkdir()
    shutil.rmtree(team.first.folder / "include")
    (team.first.folder / "include").symlink_to(system)
    team.set(CPLUS_INCLUDE_PATH=str(system))
    run = second_compile(team, f"-Iinclude -I{system}/python -ptx src/small.cu")
    assert b", 1111;" in run.files["small.ptx"]


@full
def test_a_prefix_map_unties_it(team):
    team.write("src/t.cu", TIED["host assert"][1] + "\n")
    run = second_compile(team, '-Xcompiler \\\\\\"-fmacro-prefix-map=@=.\\\\\\" -c @/src/t.cu')
    assert is_remote_hit(run), run.log


@full
def test_a_header_that_names_the_first_checkout_leads_there(team):
    team.write("include/value.h", f'#include "{team.first.folder}/include/real.h"\n')
    team.write("include/real.h", "#define VALUE 1111\n")
    upload(team.first, PTX)
    team.first.write("include/real.h", "#define VALUE 2222\n")
    run = team.second.same_bytes(in_checkout(team.second, PTX))
    assert "value.h holds that path" in run.notes


@full
def test_whatever_differs_on_the_second_machine_is_a_miss(team):
    arguments = f"-I@/src {PTX}"
    upload(team.first, arguments)
    lab = team.second
    lab.env["CUKILN_REMOTE_READ_ONLY"] = "1"

    def note(**variables):
        lab.command("clear")
        run = lab.same_bytes(in_checkout(lab, arguments), env=variables)
        assert is_remote_hit(run) == ("shared store" not in run.notes)
        return "\n".join(line for line in run.log["notes"] if line.startswith("shared store"))

    assert "the variable CPATH differs" in note(CPATH="/nowhere")
    shadow = lab.write("src/value.h", "#define VALUE 2222\n")
    assert "src/value.h exists only here" in note()
    shadow.unlink()
    lab.write("include/value.h", "#define VALUE 3333\n")
    assert "include/value.h differs" in note()
    lab.write("include/value.h", "#define VALUE 1111\n")
    shutil.move(lab.script("tools/gcc", 'exec /usr/bin/gcc -Dk=other "$@"').parent, lab.root)
    assert "gcc is found in another place" in note(PATH=f"{lab.root}/tools:{lab.env['PATH']}")
    assert note(LD_LIBRARY_PATH=str(lab.root), USER="bob") == ""


@full
def test_a_toolkit_at_another_path_is_known_by_its_content(tmp_path):
    for team in open_team(tmp_path, tools.TOOLKITS["13.0"].resolve()):
        toolkit = tmp_path / "toolkit"
        shutil.copytree(team.first.compiler.parent.parent, toolkit, symlinks=True)
        team.second = team.machine("carol", toolkit / "bin/nvcc")
        with_sources(team)
        arguments = "-lineinfo -MD -I@/include -c @/src/a.cu"
        run = second_compile(team, arguments)
        assert is_remote_hit(run), run.log
        with (toolkit / "nvvm/bin/cicc").open("ab") as program:
            program.write(b"\0")
        run = team.second.cukiln(in_checkout(team.second, arguments))
        assert run.log["outcome"] == "compiled"
        assert "cicc differs" in run.notes


@full
def test_a_script_among_the_tools_is_not_shared(team):
    team.first.script("bin/g++", 'exec /usr/bin/g++ $MORE "$@"')
    run = upload(team.first, f"-ccbin bin/g++ {PTX}")
    assert not team.servers[0].entries()
    assert "is a script" in run.notes


@full
def test_a_debug_build_is_shared_at_the_same_path(team):
    lab = team.first
    command = "debug nvcc -arch=sm_80 -Iinclude -c src/a.cu"
    made = lab.command(command)
    lab.command("clear")
    again = lab.command(command)
    assert is_remote_hit(again), again.log
    assert again.files == made.files
    assert team.second.command(command).log["outcome"] == "compiled"
    assert lab.cukiln("-g -G -arch=sm_80 -Iinclude -c src/a.cu").log["outcome"] == "compiled"


@full
def test_a_prefix_map_that_reaches_into_a_neighbours_name(team):
    for lab in team.labs:
        neighbour = lab.folder.with_name(f"project-{len(lab.root.name)}")
        lab.write(f"{neighbour}/d.h", "__global__ void k(int* p) { *p = sizeof __FILE__; }\n")
        lab.write("t.cu", "#include <d.h>\n")
        arguments = f'-Xcompiler \\\\\\"-fmacro-prefix-map=@=.\\\\\\" -I"{neighbour}" -ptx @/t.cu'
        assert lab.same_bytes(in_checkout(lab, arguments)).log["outcome"] == "compiled"
        lab.command("stop")


@full
@pytest.mark.parametrize("flag", ["-march=native", "@flags"])
def test_code_for_this_processor_is_not_shared(team, flag):
    team.write("flags", "-march=native\n")
    run = team.first.cukiln(f"-Xcompiler {flag} -Iinclude -c src/small.cu")
    assert (run.status, team.first.command("stop").status) == (0, 0)
    assert not team.servers[0].entries()


@full
def test_what_is_being_verified_is_not_uploaded(team):
    upload(team.first, PTX, env={"CUKILN_VERIFY": "1"})
    assert not team.servers[0].entries()


@full
def test_line_information_has_this_machines_time_at_the_writers_path(team):
    lab, arguments = team.first, "-lineinfo -I@/include -cubin @/src/small.cu"
    upload(lab, arguments)
    lab.command("clear")
    os.utime(lab.folder / "src/small.cu", (1e9, 1e9))
    assert is_remote_hit(lab.same_bytes(in_checkout(lab, arguments)))
