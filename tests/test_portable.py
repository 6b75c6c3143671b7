"""The same source in a second folder gets what nvcc makes there."""

import os
import time

import pytest

full = pytest.mark.full

LOG = '#include <cstdio>\n#define LOG() printf("%s\\n", __FILE__)\n'
KERNEL = "__global__ void k(int* p) {\n%s\n}\n"
INCLUDES = "#include <h.h>\n" + KERNEL % ""


@pytest.fixture
def lab(lab):
    lab.env.update(CUKILN_PORTABLE="1", CUKILN_SNAPSHOT_MEMORY="0")
    return lab


def in_two_folders(lab, source, flags):
    """`@` is the folder, and `%` the one above both. Gives the second run."""
    for folder, compile_it in (("a", lab.cukiln), ("the_second", lab.same_bytes)):
        path = lab.write(f"{folder}/k.cu", source)
        time.sleep(0.02)
        spelled = flags.replace("@", str(path.parent)).replace("%", str(lab.folder))
        run = compile_it(f"{spelled} {path}", cwd=folder)
    return run


HOLD_THE_FOLDER = {
    "caret": ("-ptx", LOG + KERNEL % "LOG(); int unused;", "a message counts"),
    "pragma": ("-ptx", "#pragma message(__FILE__)\n" + KERNEL % "", "a message counts"),
    "host warning": (
        "-c -Xcompiler -Wall",
        LOG + "inline int f(int a, unsigned b) { LOG(); return a < b; }\n",
        "a message counts",
    ),
    "line table": (
        "-ptx -lineinfo",
        LOG + "__device__ void f() { LOG(); } __global__ void k(int* p) { *p = 1; }\n",
        "line information counts",
    ),
    "joined string": (
        '-ptx -DBASE=\\"%\\"',
        LOG + KERNEL % 'printf("%s", BASE "/a/data");',
        "the device code holds",
    ),
    "hash of a type's name": (
        "-c -O3",
        "#include <typeinfo>\nnamespace { struct T {}; }\nunsigned f() { unsigned h = 0;"
        "for (int i = 10; i < 24; ++i) h = h * 31 + typeid(T).name()[i]; return h; }\n",
        "anonymous namespace",
    ),
}


@pytest.mark.sampled
@pytest.mark.parametrize("case", HOLD_THE_FOLDER)
def test_what_holds_its_folder_unseen_is_compiled_again(lab, case):
    flags, source, reason = HOLD_THE_FOLDER[case]
    assert reason in in_two_folders(lab, source, flags).notes


@full
def test_a_path_on_a_line_of_its_own_moves(lab):
    run = in_two_folders(lab, LOG + KERNEL % "LOG();\nint unused; *p = 1;", "-ptx -lineinfo")
    assert run.log["outcome"] == "hit" and "unused" in run.err


@full
def test_a_message_tells_a_folder_from_one_that_starts_with_its_name(lab):
    lab.write("a b/h.h", "#warning here\n")
    run = in_two_folders(lab, INCLUDES, '-ptx "-I%/a b"')
    assert run.log["outcome"] == "hit" and "/a b/h.h" in run.err


@full
@pytest.mark.parametrize("linked", ["folder", "file"])
def test_a_system_header_has_the_shorter_of_its_two_paths(lab, linked):
    if linked == "folder":
        for folder, target in (("a", "a_much_longer_folder"), ("the_second", "r")):
            (lab.folder / folder).mkdir()
            (lab.folder / folder / "inc").symlink_to(lab.write(f"{target}/h.h", "int v;\n").parent)
    else:
        lab.write("a/inc/h.h", "int v;\n")
        (lab.folder / "the_second/inc").mkdir(parents=True)
        (lab.folder / "the_second/inc/h.h").symlink_to(lab.write("r/h.h", "int v;\n"))
    run = in_two_folders(lab, INCLUDES, "-ptx -MD -isystem @/inc")
    assert b"/r/h.h" in run.files["the_second/k.d"]


@full
@pytest.mark.parametrize(("portable", "size"), [("0", 0), ("1", 0), ("1", 3 << 20)])
def test_a_link_that_is_turned_to_an_equal_release(lab, portable, size):
    lab.env.update(CUKILN_PORTABLE=portable, CUKILN_SNAPSHOT_MEMORY="1G")
    lab.write("k.cu", INCLUDES)
    link = lab.folder / "current"
    for release in ("v1", "v2", "v3"):
        header = lab.write(f"{release}/h.h", f"int v;{' ' * size}\n")
        os.utime(header, (1e9, 1e9))
        link.unlink(missing_ok=True)
        link.symlink_to(release)
        time.sleep(0.02)
        assert bytes(header) in lab.same_bytes(f"-ptx -MD -isystem {link} k.cu").files["k.d"]


ANNOUNCES_ITSELF = """
#include <cstdio>
namespace {
__global__ void j() {}
struct Start {
  Start() { static int count; std::printf("%d ", ++count); if (count > 1) j<<<1, 1>>>(); }
} start;
}
static __global__ void k() {}
"""


@full
@pytest.mark.parametrize("flags", ["-c", "-dc"])
def test_both_folders_objects_go_into_one_program(lab, flags):
    lab.env["CUKILN_SNAPSHOT_MEMORY"] = "1G"
    for folder in ("a", "the_second"):
        path = lab.write(f"{folder}/k.cu", ANNOUNCES_ITSELF)
        time.sleep(0.02)
        assert lab.cukiln(f"{flags} -w {path}", cwd=folder).status == 0
    lab.write("main.cpp", "int main() {}\n")
    link = lab.nvcc("a/k.o the_second/k.o main.cpp")
    assert (link.err, lab.run(["./a.out"]).out) == ("", "1 1 ")
