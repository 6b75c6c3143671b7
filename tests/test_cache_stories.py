"""Each story stands for one way in which a compiler cache can give a wrong result."""

import contextlib
import os
import time

import pytest
from support.story import Project, kill, play

PRINTF = 'extern "C" int printf(const char*, ...);\n'


def kernel(value: object = "VALUE") -> str:
    """Device code that stores an integer."""
    return f'extern "C" __global__ void fill(int* out) {{ *out = {value}; }}\n'


def program(value: object = "VALUE") -> str:
    """Host code that prints an integer."""
    return f'{PRINTF}int main() {{ printf("%d\\n", {value}); }}\n'


def define(value: object) -> str:
    return f"#define VALUE {value}\n"


def host_only(text: str) -> str:
    return f"#ifndef __CUDA_ARCH__\n{text}#endif\n"


CASES = []


def case(story):
    CASES.append(story)
    return story


@case
def host_only_edit(p: Project) -> None:
    """An edit under #ifndef __CUDA_ARCH__, which `nvcc -E` does not show."""
    for value in (1, 2):
        p.write("a.cu", kernel(0) + host_only(program(value)))
        p.compile("-c a.cu -o a.o")


@case
def host_only_header(p: Project) -> None:
    """An edit to a header that only the host pass includes."""
    p.write("a.cu", kernel(0) + host_only('#include "host.h"\n' + program()))
    for value in (1, 2):
        p.write("host.h", define(value))
        p.compile("-c a.cu -o a.o")


@case
def one_arch_edit(p: Project) -> None:
    """Edits that only one of two architectures sees, first the older and then the newer."""
    archs = "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90"
    for older, newer in ((1, 2), (3, 2), (3, 4)):
        choice = f"#if __CUDA_ARCH__ == 800\n{define(older)}#else\n{define(newer)}#endif\n"
        p.write("a.cu", choice + kernel())
        p.compile(f"{archs} -c a.cu -o a.o")


@case
def shadowing_header(p: Project) -> None:
    """New headers hide the one in use: in an empty -I folder, a new one, and beside the source."""
    p.write("a.cu", '#include "value.h"\n' + kernel())
    p.mkdir("empty")
    for value, folder in enumerate(("last", "empty", "absent", ".")):
        p.write(f"{folder}/value.h", define(value))
        p.compile("-Iabsent -Iempty -Ilast -c a.cu -o a.o")


@case
def has_include(p: Project) -> None:
    """__has_include turns true, then false again, for a header that is never included."""
    choice = f'#if __has_include("probe.h")\n{define(1)}#else\n{define(2)}#endif\n'
    p.write("a.cu", choice + kernel())
    p.compile("-c a.cu -o a.o")
    p.write("probe.h", "")
    p.compile("-c a.cu -o a.o")
    p.remove("probe.h")
    p.compile("-c a.cu -o a.o")


@case
def same_size_and_mtime(p: Project) -> None:
    """A header changes in place but keeps its size and modification time."""
    p.write("a.cu", '#include "value.h"\n' + kernel())
    for value in (1, 2):
        os.utime(p.write("value.h", define(value)), (1e9, 1e9))
        p.compile("-c a.cu -o a.o")


@case
def flags_from_environment(p: Project) -> None:
    """NVCC_APPEND_FLAGS and NVCC_PREPEND_FLAGS change while the command line does not."""
    p.write("a.cu", kernel("FIRST * 10 + LAST"))
    for first, last in ((1, 1), (1, 2), (2, 2)):
        p.env.update(NVCC_PREPEND_FLAGS=f"-DFIRST={first}", NVCC_APPEND_FLAGS=f"-DLAST={last}")
        p.compile("-c a.cu -o a.o")


@case
def options_file(p: Project) -> None:
    """The content of an options file changes, under two spellings of the option."""
    p.write("a.cu", kernel())
    for option in ("--options-file=flags.txt", "-optf flags.txt"):
        for value in (1, 2):
            p.write("flags.txt", f"-DVALUE={value}\n")
            p.compile(f"{option} -c a.cu -o a.o")


@case
def host_response_file(p: Project) -> None:
    """A response file that only the host compiler opens changes a code generation flag."""
    wide_enum = "enum Small { one };\n"
    p.write("a.cu", wide_enum + program("int(sizeof(Small))"))
    for flag in ("-fshort-enums", "-fno-short-enums"):
        p.write("host.rsp", f"{flag}\n")
        p.compile("-Xcompiler @host.rsp -c a.cu -o a.o")


@case
def code_generation_flags(p: Project) -> None:
    """Flags that change device code but leave the preprocessed source as it is."""
    p.write("a.cu", 'extern "C" __global__ void f(float* x) { x[0] = x[0] * x[1] + x[2]; }\n')
    for flags in ("", "--fmad=false", "--fmad=false -Xptxas -O0"):
        p.compile(f"-arch=sm_80 {flags} -cubin a.cu -o a.cubin")


@case
def output_kinds(p: Project) -> None:
    """One source becomes PTX, a cubin, a fat binary, a program, and text on standard output."""
    p.write("a.cu", kernel(1) + program(2))
    for mode in ("-ptx", "-cubin", "-fatbin", "-o a.exe", "-MM"):
        p.compile(f"-arch=sm_80 {mode} a.cu")


@case
def language_override(p: Project) -> None:
    """The same .cpp file is compiled as C++, then with -x cu."""
    choice = f"#ifdef __CUDACC__\n{define(1)}{kernel()}#else\n{define(2)}#endif\n"
    p.write("a.cpp", choice + program())
    p.compile("-c a.cpp -o a.o")
    p.compile("-x cu -c a.cpp -o a.o")


@case
def rdc_module_id(p: Project) -> None:
    """Files with the same content and only static names need distinct module ids to link."""
    source = PRINTF + (
        "static __device__ int counter;\n"
        "static __global__ void bump() { ++counter; }\n"
        'static int announced = printf("unit %d\\n", &bump != nullptr);\n'
    )
    p.write("main.cu", program(0))
    p.prepare("nvcc -dc main.cu -o main.o")
    for folder in ("left", "right"):
        p.write(f"{folder}/unit.cu", source)
        p.compile("-dc unit.cu -o unit.o", cwd=folder)
    p.compile("main.o left/unit.o right/unit.o -o a.exe")


@case
def rdc_one_source_twice(p: Project) -> None:
    """One source with only static names is compiled to two objects that are linked together."""
    p.write("unit.cu", "static __device__ int n;\n__global__ static void bump() { ++n; }\n")
    p.write("main.cu", program(0))
    p.prepare("nvcc -dc main.cu -o main.o")
    p.compile("-w -dc unit.cu -o left.o")
    p.compile("-w -dc unit.cu -o right.o")
    p.compile("main.o left.o right.o -o a.exe")


@case
def file_name_macro(p: Project) -> None:
    """The same text under two names, as JIT compilers write it, prints its own __FILE__."""
    for name in ("tmp_one", "tmp_two"):
        p.write(f"{name}.cu", PRINTF + 'int main() { printf("%s\\n", __FILE__); }\n')
        p.compile(f"-c {name}.cu -o a.o")


@case
def dependency_files(p: Project) -> None:
    """A dependency file has this compile's place, target and source, whatever came before."""
    p.write("value.h", define(1))
    p.mkdir("build")
    for name in ("a.cu", "b.cu"):
        p.write(name, '#include "value.h"\n' + kernel())
    p.compile("-MD -MF a.d -c a.cu -o a.o")
    p.compile("-MD -MF a.d -c a.cu -o other.o")
    p.compile("-MD -MT custom -MF a.d -c a.cu -o a.o")
    p.compile("-MMD -MP -c a.cu -o build/a.o")
    p.compile("--generate-dependencies-with-compile --dependency-output b.d -c b.cu -o b.o")


@case
def dependency_removed(p: Project) -> None:
    """A header without code leaves the include graph, so it must leave the dependency file."""
    p.write("a.cu", '#include "outer.h"\n' + kernel(1))
    p.write("outer.h", '#include "inner.h"\n')
    p.write("inner.h", "// Nothing here.\n")
    p.compile("-MD -MF a.d -c a.cu -o a.o")
    p.write("outer.h", "\n")
    p.remove("inner.h")
    p.compile("-MD -MF a.d -c a.cu -o a.o")


@case
def warnings_replayed(p: Project) -> None:
    """Messages of the preprocessor, the front end and ptxas appear on every run."""
    body = "__global__ void f(int* out) { int never_used; *out = 1; }\n"
    for word in ("first", "other"):
        p.write("a.cu", f"#warning {word} notice\n{body}")
        p.compile("-Xptxas -v -c a.cu -o a.o")
    p.compile("-w -c a.cu -o a.o")


@case
def warnings_as_errors(p: Project) -> None:
    """A source that compiled with a warning fails under -Werror, given as two words."""
    p.write("a.cu", "__global__ void f(int* out) { int never_used; *out = 1; }\n")
    p.compile("-c a.cu -o a.o")
    p.compile("-Werror all-warnings -c a.cu -o strict.o", fails=True)
    p.compile("-Werror all-warnings -diag-suppress 177 -c a.cu -o strict.o")


@case
def failure_then_fix(p: Project) -> None:
    """Failures in the preprocessor and in ptxas keep their status and do not outlive the fix."""
    p.write("a.cu", '#include "body.h"\n__global__ void f() { BODY; }\n')
    p.compile("-c a.cu -o a.o", fails=True)
    p.write("body.h", '#define BODY asm volatile("no_such_instruction;")\n')
    p.compile("-c a.cu -o a.o", fails=True)
    p.write("body.h", "#define BODY __syncthreads()\n")
    p.compile("-c a.cu -o a.o")


@case
def time_macros(p: Project) -> None:
    """__DATE__ and __TIME__ give the time of this compile, or SOURCE_DATE_EPOCH if it is set."""
    p.write("stamp.h", '#define STAMP __DATE__ " " __TIME__\n')
    p.write(
        "a.cu",
        '#include <stdio.h>\n#include <stdlib.h>\n#include <time.h>\n#include "stamp.h"\n'
        "int main(int, char** argv) {\n"
        "  tm stamp = {};\n"
        '  strptime(STAMP, "%b %d %Y %T", &stamp);\n'
        '  puts(timegm(&stamp) + 1 >= atol(argv[1]) ? "the time of this compile" : STAMP);\n'
        "}\n",
    )
    p.compile("-c a.cu -o a.o")
    for epoch in ("1000000000", "1500000000"):
        p.env["SOURCE_DATE_EPOCH"] = epoch
        p.compile("-c a.cu -o a.o")
    del p.env["SOURCE_DATE_EPOCH"]
    p.compile("-c a.cu -o a.o")


@case
def shared_with_static_library(p: Project) -> None:
    """--shared links a static library that is rebuilt, then hidden by one in an earlier -L."""
    p.write("a.cu", kernel(0) + 'int inner();\nextern "C" int value() { return inner(); }\n')
    p.mkdir("early")
    p.mkdir("late")
    for value, folder in enumerate(("late", "late", "early")):
        p.write("inner.cpp", f"int inner() {{ return {value}; }}\n")
        p.prepare("g++ -fPIC -c inner.cpp -o inner.o")
        p.prepare(f"ar rcs {folder}/libinner.a inner.o")
        p.compile("--shared --compiler-options -fPIC a.cu -Learly -Llate -linner -o a.so")


@case
def kept_intermediates(p: Project) -> None:
    """--keep leaves the intermediate files even when the object is already in the store."""
    p.write("a.cu", kernel(1))
    p.mkdir("kept")
    p.compile("-c a.cu -o a.o")
    p.compile("--keep --keep-dir kept -c a.cu -o a.o")


@case
def paths_with_spaces(p: Project) -> None:
    """Spaces in the names of the source, the include folder, the header and the outputs."""
    p.write("my src/a b.cu", '#include "the value.h"\n' + kernel() + program())
    p.mkdir("out dir")
    for value in (1, 2):
        p.write("my inc/the value.h", define(value))
        p.compile("-I 'my inc' -MD -MF 'out dir/a b.d' -c 'my src/a b.cu' -o 'out dir/a b.o'")


@case
def concurrent_identical(p: Project) -> None:
    """Four processes ask for the same compile at once, on a cold store and on a warm one."""
    p.write("a.cu", kernel(1) + program(2))
    p.compile(*(f"-c a.cu -o rank{rank}.o" for rank in range(4)))


@case
def killed_mid_compile(p: Project) -> None:
    """SIGKILL at three moments of a compile leaves no stuck lock and no partial entry."""
    for value, delay_s in enumerate((0.05, 0.3, 0.7)):
        p.write("a.cu", kernel(value))
        victim = p.start("-c a.cu -o a.o")
        time.sleep(delay_s)
        kill(victim)
        p.compile("-c a.cu -o a.o")


@case
def damaged_store(p: Project) -> None:
    """Every file in the store is cut short, or has bytes changed, and the compile is repeated."""

    def truncate(data: bytes) -> bytes:
        return data[: len(data) // 2]

    def scramble(data: bytes) -> bytes:
        return truncate(data) + bytes(byte ^ 0x55 for byte in data[len(data) // 2 :])

    for value, damage in enumerate((truncate, scramble)):
        p.write("a.cu", kernel(value) + program(value))
        p.compile("-c a.cu -o a.o")
        for path in p.store.rglob("*"):
            with contextlib.suppress(FileNotFoundError):  # background work renames files
                if path.is_file():
                    path.chmod(0o600)
                    path.write_bytes(damage(path.read_bytes()))
        p.compile("-c a.cu -o again.o")


@pytest.mark.sampled
@pytest.mark.parametrize("story", CASES, ids=lambda story: story.__name__)
def test_story(story, tmp_path):
    play(story, tmp_path)
