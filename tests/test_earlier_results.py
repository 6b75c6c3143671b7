"""Another command is a hit where its bytes would be the same, and only there."""

import os

import pytest

from bench import tools

SOURCE = "#include <cstdio>\n__global__ void k(int* p) { *p = 1; }\nint f() { return 2; }\n"


def outcome(lab, arguments, **options):
    return lab.same_bytes(arguments, **options).log["outcome"]


def test_another_output_folder_path_or_link_to_the_toolkit(lab):
    source = lab.write("src/a.cu", SOURCE)
    lab.write("one/keep", ""), lab.write("two/keep", "")
    flags = f"-MD -MT a.o -MF a.d -Xptxas -v -c {source}"
    assert outcome(lab, f"{flags} -o a.o", cwd="one") == "compiled"
    assert outcome(lab, f"{flags} -o b.o", cwd="one") == "hit"
    assert outcome(lab, f"{flags} -o a.o", cwd="two") == "hit"
    assert outcome(lab, f"-MD -Xptxas -v -c {source} -o c.o", cwd="two") == "hit"
    longer = {"PATH": f"{lab.folder}/one:{lab.env['PATH']}"}
    assert outcome(lab, f"{flags} -o a.o", cwd="one", env=longer) == "hit"

    (lab.root / "link").symlink_to(lab.compiler.parents[1])
    lab.compiler = lab.root / "link/bin/nvcc"
    lab.env.update(tools.clean_environment(lab.compiler), TMPDIR=str(lab.scratch))
    assert outcome(lab, f"{flags} -o a.o", cwd="one") == "hit"

    longer = {"PATH": f"{lab.folder}/one:{lab.env['PATH']}"}
    lab.script("one/as", 'echo mine >&2; exec /usr/bin/as "$@"')
    assert "mine" in lab.same_bytes(f"{flags} -o a.o", cwd="one", env=longer).err


@pytest.mark.sampled
@pytest.mark.parametrize("flags", ["-g", "-lineinfo -I../inc", "-Iinc"])
def test_a_folder_that_reaches_the_output_is_no_hit(lab, flags):
    header = "__device__ __noinline__ int value() { return %d; }\n"
    source = lab.write("a.cu", "#include <v.h>\n__global__ void k(int* p) { *p = value(); }\n")
    for value, folder in enumerate(("one", "two")):
        lab.write(f"{folder}/inc/v.h", header % value)
        lab.write(f"{folder}/../inc/v.h", header % 7)
        command = f"{flags} -I{lab.folder}/inc -c {source}"
        assert lab.both(command, cwd=folder)[1].log["outcome"] == "compiled"


def test_a_new_build_folder_is_a_hit_without_snapshots_too(lab):
    source = lab.write("a.cu", SOURCE)
    for folder, expected in (("one", "compiled"), ("two", "hit")):
        variables = {"CUKILN_SNAPSHOT_MEMORY": "0", "PWD": str(lab.folder / folder)}
        (lab.folder / folder).mkdir()
        assert outcome(lab, f"-c {source}", cwd=folder, env=variables) == expected


def test_line_information_has_the_sources_present_time(lab):
    source = lab.write("a.cu", SOURCE)
    for seconds in (10**9, 10**9 + 9):
        os.utime(source, (seconds, seconds))
        lab.same_bytes("-lineinfo -cubin a.cu")


def test_a_comment_compiles_nothing(lab):
    for lines, expected in ((0, "compiled"), (1, "hit"), (20, "hit")):
        lab.write("a.cu", SOURCE.replace("__global__", "// More.\n" * lines + "__global__"))
        assert outcome(lab, "-MD -c a.cu") == expected


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("-lineinfo", ""),
        ("-Xcompiler --debug", ""),
        ("-Xcompiler -fsanitize=undefined", "int sum(int a, int b) { return a + b; }"),
        ("", "int line() { return __builtin_LINE(); }"),
        ("", "__global__ void lax() { int unused; }"),
        ("-Xcompiler -Wconversion", "int lax(long wide) { return wide; }"),
        ("", 'const char* text = R"(a\n@\nb)";'),
    ],
)
def test_a_line_that_can_be_seen_counts(lab, flags, code):
    for lines in (0, 2):
        text = code.replace("@", "\n" * lines) if "@" in code else "\n" * lines + code
        lab.write("a.cu", "\n" * lines * (not code) + f"{SOURCE}{text}\n")
        names_its_folder = "-Xcompiler --debug" in flags or "sanitize" in flags
        run = (lab.cukiln if names_its_folder else lab.same_bytes)(f"{flags} -c a.cu")
        assert run.log["outcome"] == "compiled"
        if "debug" in flags:
            assert f"a.cu:{3 + lines}" in lab.run(["nm", "-l", "a.o"]).out


INTERNAL = '#include <cstdio>\n%s\nstatic int registered = printf("%%d", value());\n'


@pytest.mark.parametrize("memory", ["1G", "0"], ids=["snapshots", "no snapshots"])
def test_a_file_that_defines_nothing_external_is_stored(lab, memory):
    lab.env["CUKILN_SNAPSHOT_MEMORY"] = memory
    code = "static __global__ void k() {}\nstatic int value() { k<<<1, 1>>>(); return 4; }"
    lab.write("a.cu", INTERNAL % code)
    outcomes = [lab.cukiln(f"-c a.cu -o {name}.o").log["outcome"] for name in "aab"]
    assert outcomes == ["compiled", "hit", "hit"]
    lab.write("main.cpp", "int main() {}\n")
    assert lab.nvcc("a.o b.o main.cpp").status == 0
    assert lab.run(["./a.out"]).out == "44"


@pytest.mark.sampled
@pytest.mark.parametrize("mode", ["-c", "-dc", "-g -c"])
def test_two_objects_of_one_source_keep_their_anonymous_names_apart(lab, mode):
    code = "namespace { int count; __global__ void k() {}\nint value() { return ++count; } }"
    lab.write("a.cu", INTERNAL % code)
    lab.write("main.cpp", "int main() {}\n")
    for name in "ab":
        is_stored = name == "b" and mode != "-dc"
        assert lab.cukiln(f"{mode} a.cu").log["outcome"] == ("hit" if is_stored else "compiled")
        (lab.folder / "a.o").rename(lab.folder / f"{name}.obj.o")
    linked = lab.nvcc("a.obj.o b.obj.o main.cpp")
    assert (linked.status, lab.run(["./a.out"]).out) == (0, "11"), linked.err
    assert lab.cukiln("a.cu a.cu main.cpp").status == lab.nvcc("a.cu a.cu main.cpp").status
