"""KernelCompiler and Kernel, from Python and from an installed C++ library."""

import ast
import shutil
import sys
import textwrap

import pytest
from support import kernels
from support.profiles import FIXTURES

from bench import tools

PRELUDE = """\
from ctypes import c_float, c_int, c_void_p
from dataclasses import astuple
import cukiln
from cukiln import KernelCompiler, Stats

def tile_math(target="sm_120"):
    compiler = KernelCompiler.from_file("tile_math.cu", "tile_math")
    return compiler.generics([32]).strides({"output": [1]}).target(target)

def error_of(work):
    try:
        work()
    except cukiln.KernelError as error:
        return str(error)
"""
SCALE = """\
#include "factor.h"
namespace ops {
template <class T, int N> __global__ void scale(T* p, int n, float) {
  __shared__ T staged[N];
  staged[n] = p[n * CUKILN_STRIDES(p)];
  __syncthreads();
  *p = FACTOR * staged[0];
}
template __global__ void scale<int, 2>(int*, int, float);
}
"""
SCALE_COMPILER = """
compiler = KernelCompiler.from_file("my kernels/scale.cu", "ops::scale").target("sm_90")
compiler = compiler.generics(["float", 16]).strides({"p": [4]})
"""


@pytest.fixture
def python(lab):
    """Runs a script, whose asserts count, in a process of its own. Gives what it prints."""
    kernels.use_tile_tools(lab)

    def run(*parts, env=None):
        lab.write("script.py", PRELUDE + "\n".join(map(textwrap.dedent, parts)))
        done = lab.run([sys.executable, "script.py"], env=env)
        assert done.status == 0, done.err
        return ast.literal_eval(done.out) if done.out else done.err

    return run


@pytest.fixture
def scale(lab):
    lab.write("my kernels/scale.cu", "\ufeff" + SCALE.replace("\n", "\r\n"))
    lab.write("my kernels/factor.h", "#define FACTOR 3\n")


def test_a_tile_kernels_ir_bytecode_and_keys(python):
    python("""
        key = tile_math().l2_cache_key()
        assert (cukiln.stats(), cukiln.backend_compile_count()) == (Stats(0, 0, 0), 0)
        artifacts = tile_math().compile()
        assert "entry" in artifacts.ir_text()
        assert artifacts.bytecode()[:8] == b"\\x7fTileIR\\0"
        derived = cukiln.l2_key(artifacts.bytecode(), artifacts.bytecode_version(), "sm_120",
                                cukiln.default_opt_level, cukiln.tileiras_fingerprint())
        assert key == derived == f"{int(key, 16):064x}"
        assert key != tile_math("sm_100").l2_cache_key()

        strided = tile_math().strides([("output", [4])])
        assert "strides=[1]" in artifacts.ir_text() and "strides=[4]" in strided.compile().ir_text()
        assert strided.l2_cache_key() != key
        assert strided.l1_cache_key() != tile_math().l1_cache_key()

        assert artifacts.lowered_name() == "_Z9tile_mathILi32EEvPfif"
        assert artifacts.cubin()[:4] == b"\\x7fELF" and artifacts.resources().registers > 0
        assert tile_math().compile().cubin() == artifacts.cubin()
        assert (cukiln.stats(), cukiln.backend_compile_count()) == (Stats(2, 0, 1), 1)
        assert "_Z9tile_mathILi32EEvPfif" in artifacts.ptx() and "st.global" in artifacts.ptx()
    """)
    python("""
        tile_math().compile().cubin()
        assert (cukiln.stats(), cukiln.backend_compile_count()) == (Stats(0, 1, 0), 0)
    """)


def test_tile_options_and_dynamic_strides_give_the_same_in_any_store(lab, python):
    source = (lab.folder / "tile_math.cu").read_text()
    lab.write("tile_math.cu", source.replace("Strides{}", "Strides{size}"))
    script = """
        compiler = tile_math().strides({"output": [cukiln.dynamic_stride]})
        assert "strides=[?]" in compiler.compile().ir_text()
        assert b".debug_info" in compiler.options(["-G"]).compile().cubin()
        assert b".debug_line" in compiler.options(["-lineinfo"]).compile().cubin()
        print([compiler.l1_cache_key(), compiler.options([]).l2_cache_key()])
    """
    assert python(script) == python(script, env={"CUKILN_DIR": str(lab.root / "other")})


def test_the_known_answers_of_cutile_rs(python):
    assert python("""
        print([cukiln.l2_key(b"", (13, 1, 0), "", 0, ""),
               cukiln.l2_key(b"abc", (13, 3, 258), "sm_100", 2, "release 13.3, V13.3.36")])
    """) == [
        "22fa100d14febcd88988f98d76c8612687e56f94e9d9461bb11c43d04f6e3e68",
        "0b894a2c51621ed40606933e380b29a215c26dab2c0df2482c3ea4fadb50adc9",
    ]


def test_ordinary_cuda_follows_its_headers(lab, python, scale):
    python(
        SCALE_COMPILER,
        """
        artifacts = compiler.compile()
        assert artifacts.lowered_name() == "_ZN3ops5scaleIfLi16EEEvPT_if"
        assert artifacts.ir_text() == artifacts.ptx() and "0f40400000" in artifacts.ptx()
        assert astuple(artifacts.resources())[2:] == (0, 0, 0)
        assert artifacts.resources().shared_bytes >= 64
        assert "IR is PTX" in error_of(artifacts.bytecode)
        before = compiler.l1_cache_key(), compiler.l2_cache_key()
        open("my kernels/factor.h", "w").write("#define FACTOR 5")
        assert "0f40A00000" in compiler.compile().ptx()
        assert compiler.compile().cubin() != artifacts.cubin()
        assert compiler.l1_cache_key() == before[0] and compiler.l2_cache_key() != before[1]
    """,
    )
    python(SCALE_COMPILER, "compiler.compile().cubin(); assert cukiln.stats() == Stats(0, 1, 0)")


@pytest.mark.parametrize("kind", ["__global__", "__tile_global__"])
def test_the_entry_is_what_the_compiler_takes_its_name_for(lab, python, kind):
    lab.write(
        "k.cu",
        f'extern "C" {kind} void k(int*) {{}}\n'
        f"template <int N, int M = 1> {kind} void k(int*) {{}}\n"
        f"template {kind} void k<4, 2>(int*);\n"
        f'namespace a {{ {kind} void j(int*) {{}} extern "C" {kind} void c() {{}} }}\n'
        f"template <int N = 2> {kind} void j(int*) {{}}\n",
    )
    asked = [("k", ["2 + 2"]), ("j", []), ("a::j", []), ("a::c", []), ("_Z1kILi4ELi2EEvPi", [])]
    flags = ["--enable-tile"] if "tile" in kind else ["-x", "cu"]
    assert python(f"""
        made = [KernelCompiler.from_file("k.cu", name).generics(generics).target("sm_90")
                .options({flags}).compile() for name, generics in {asked}]
        assert made[0].resources().registers
        print([one.lowered_name() for one in made])
    """) == ["_Z1kILi4ELi1EEvPi", "_Z1jILi2EEvPi", "_ZN1a1jEPi", "c", "_Z1kILi4ELi2EEvPi"]


def test_headers_are_found_as_nvcc_finds_them(lab, python):
    lab.write(
        "a, b/k.cu", '#include <n.h>\n#include "m.h"\n__global__ void k(int* p) { *p = N + M; }'
    )
    for name, value in {
        "a, b/n.h": "N 900",
        "inc/n.h": "N 100",
        "a, b/m.h": "M 11",
        "inc/m.h": "M 99",
    }.items():
        lab.write(name, f"#define {value}\n")
    python("""
        import os
        compiler = KernelCompiler.from_file("a, b/k.cu", "k").target("sm_80").options(["-Iinc"])
        assert ", 111;" in compiler.compile().ptx()
        assert compiler.target("sm_90").l1_cache_key() != compiler.l1_cache_key()
        os.chdir("inc")
        assert "current folder has changed" in error_of(compiler.compile)
    """)


def test_an_imported_kernel_gives_way_to_each_kind_of_change(lab, python):
    lab.write(
        "k/k.cu", '#include "../up.h"\n#include <sys.h>\n#include "late.h"\n__global__ void k() {}'
    )
    headers = ["up.h", "sys/sys.h", "pre.h", "inc/late.h"]
    for name in headers:
        lab.write(name, "")
    script = """
        options = ["-isystem", "sys", "-include", "pre.h", "-Iinc"]
        compiler = KernelCompiler.from_file("k/k.cu", "k").target("sm_80").options(options)
        print(error_of(lambda: compiler.compile().cubin()) is None)
    """
    assert python(script) and lab.command("export all.cukiln").status == 0
    lab.write("up.h", "\n")
    assert "up.h has changed" in lab.command("export stale.cukiln").err
    lab.write("up.h", "")
    assert [lab.command(words).status for words in ("clear", "import all.cukiln")] == [0, 0]
    lab.env |= {"CUKILN_NVCC": "/missing", "LD_LIBRARY_PATH": str(lab.folder / "inc")}
    for name in [*headers, "k/late.h"]:
        assert python(script)
        changed = lab.write(name, "\n")
        assert not python(script), name
        changed.unlink()
    assert not python(script, env={"NVCC_APPEND_FLAGS": "-DA"})


def test_spills_are_ptxass_own(lab, python):
    terms = " + ".join(f"v[{i}] * v[{63 - i}]" for i in range(64))
    loads = "float v[64];\n#pragma unroll\nfor (int i = 0; i < 64; ++i) v[i] = p[i];"
    lab.write("k.cu", f"__global__ void k(volatile float* p) {{ {loads} *p = {terms}; }}\n")
    registers, _, stack, stores, loads = python("""
        compiler = KernelCompiler.from_file("k.cu", "k").target("sm_80")
        print(astuple(compiler.options(["-maxrregcount=24"]).compile().resources()))
    """)
    said = lab.nvcc("--cubin -arch=sm_80 -maxrregcount=24 --resource-usage k.cu").err
    assert stores > 0 and f"Used {registers} registers" in said
    assert (
        f"{stack} bytes stack frame, {stores} bytes spill stores, {loads} bytes spill loads" in said
    )


def test_each_error_names_its_cause_and_stores_nothing(lab, python):
    whole = kernels.fill_bytecode()
    lab.write("cut.bc", whole[:-20])
    lab.write("newer.bc", whole[:9] + b"\x63" + whole[10:])
    lab.write("damaged.bc", whole.replace(b"\x42\x07\x01", b"\x7f\x07\x01"))
    lab.write("fill.bc", whole)
    causes = {
        'file("cut.bc")': "truncated",
        'file("newer.bc")': "version 13.99, which is newer",
        'file("damaged.bc")': "may be damaged",
        'file("fill.bc").target("sm_12")': "does not know the target",
        'file("fill.bc").generics([1])': "takes no generics",
        'file("fill.bc", "nope")': "no kernel `nope`; give one of these symbols as the entry: fill",
        'tile_math().options(["-rdc=true"])': "the library's to choose",
        'file("absent.bc")': "absent.bc: No such file",
        'KernelCompiler.from_bytecode(b"ELF").target("sm_120")': "not Tile IR bytecode",
        'tile_math("sm_12")': "the target sm_12 is unknown",
        'tile_math("")': "there is no target",
        "tile_math().generics([32, 4])": "no one kernel with 2 generics",
        "tile_math().generics([])": "`tile_math` names no one kernel with 0 generics",
        'tile_math().generics(["1>;int x = f<1"])': "not one template argument",
        "tile_math().strides({})": "tile_math.cu(8): error",
        'tile_math().strides({"input": [1]})': "no CUKILN_STRIDES(input)",
        'tile_math().options(["-arch=sm_80"])': "the library's to choose",
        "tile_math().opt_level(4)": "give 0 to 3",
    }
    errors = python(
        'file = lambda *words: KernelCompiler.from_file(*words).target("sm_120")',
        f"print([error_of(lambda: eval(text).compile().cubin()) for text in {list(causes)}])",
    )
    for cause, error in zip(causes.values(), errors, strict=True):
        assert cause in (error or "no error"), error
    assert not kernels.stored_entries(lab)


def test_a_compile_error_in_ordinary_cuda_has_the_diagnostics(python):
    error = python("""
        broken = KernelCompiler("\\n__global__ void k() { missing(); }", "k").target("sm_80")
        print(repr(error_of(broken.compile)))
    """)
    assert 'kernel.cu(2): error: identifier "missing" is undefined' in error


def test_an_ignored_sigchld_is_named(python):
    python("""
        import signal
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        assert "ignores SIGCHLD" in error_of(tile_math().compile)
    """)


def test_missing_tools_say_what_to_install(lab, python):
    older = lab.script("older/tileiras", "exit 1")
    (older.parent / "nvcc").symlink_to(lab.script("older/real", f'exec {lab.compiler} "$@"'))
    if "--enable-tile" not in lab.nvcc("--help").out:
        python(
            'assert "install CUDA 13.3" in error_of(tile_math().compile)',
            env={"CUKILN_TILEIRAS": str(older)},
        )
    if not shutil.which("tileiras", path=lab.env["PATH"]):
        python(
            'assert "nvidia-cuda-tileiras" in error_of(cukiln.tileiras_fingerprint)',
            env={"CUKILN_TILEIRAS": ""},
        )
    wheels = {
        "CUKILN_TILEIRAS": "",
        "PYTHONPATH": f"{tools.ROOT}/python:{tools.TILEIRAS.parents[3]}",
    }
    python('assert "release 13." in cukiln.tileiras_fingerprint()', env=wheels)


def test_other_threads_run_and_fork_during_a_compile(lab, python):
    """tileiras cannot start until the main thread has run again."""
    lab.write("fill.bc", kernels.fill_bytecode())
    wait = "touch started; until [ -e go ]; do sleep 0.05; done"
    gated = lab.script("tileiras", f'{wait}; exec {tools.TILEIRAS} "$@"')
    python(
        """
        import concurrent.futures, os, signal, time
        signal.alarm(120)
        artifacts = KernelCompiler.from_file("fill.bc").target("sm_120").compile()
        with concurrent.futures.ThreadPoolExecutor() as pool:
            cubins = [pool.submit(artifacts.cubin) for _ in range(4)]
            while not os.path.exists("started"):
                time.sleep(0.01)
            if (child := os.fork()) == 0:  # While another thread holds every lock.
                signal.alarm(120)
                os._exit(artifacts.cubin()[:4] != b"\\x7fELF")
            open("go", "w").close()
        assert os.waitpid(child, 0)[1] == 0
        assert len({cubin.result() for cubin in cubins}) == cukiln.backend_compile_count() == 1
        """,
        env={"CUKILN_TILEIRAS": str(gated)},
    )


def test_exported_kernels_load_where_there_is_no_compiler(lab, python, scale):
    key = python(
        SCALE_COMPILER,
        """
        compiler.compile().cubin(), tile_math().compile().cubin()
        print(repr(tile_math().l1_cache_key()))
    """,
    )
    assert lab.command("export all.cukiln").out == "Exported 2 kernels.\n"
    assert lab.command(f"export one.cukiln {key}").out == "Exported 1 kernel.\n"
    assert lab.command(f"export none.cukiln {key[::-1]}").status == 1
    lab.command("clear")
    assert "has no kernel" in lab.command("export none.cukiln").err
    lab.write("cut.cukiln", (lab.folder / "all.cukiln").read_bytes()[:-1])
    assert "truncated" in lab.command("import cut.cukiln").err
    assert "not made by" in lab.command("import script.py").err
    assert not kernels.stored_entries(lab)
    assert lab.command("import all.cukiln").out == "Imported 2 kernels.\n"

    kernels.use_stand_in_driver(lab)
    bare = {"CUKILN_NVCC": "/missing", "CUKILN_TILEIRAS": "/missing"}
    said = python(
        SCALE_COMPILER,
        """
        tile = cukiln.Kernel.load(tile_math(""))
        cukiln.Kernel.load(tile_math()).launch(c_void_p(64), c_int(128), c_float(1.5), grid=4)
        scale = cukiln.Kernel.load(compiler)
        class Array:
            __cuda_array_interface__ = {"data": (4096, False)}
        arguments = Array(), c_int(7), c_float(0)
        scale.launch(*arguments, grid=(2, 3), block=(32, 1, 2), shared_bytes=99000, stream=5)
        from types import SimpleNamespace as Like
        torchs, cupys = Like(cuda_stream=6, wait_event=0), Like(ptr=7, wait_event=0)
        for stream in (torchs, cupys, Like(__cuda_stream__=lambda: (0, 8))):
            scale.launch(*arguments, grid=1, stream=stream)
        for wrong in (Like(ptr=7), "0", -1):
            try:
                scale.launch(*arguments, grid=1, stream=wrong)
            except (TypeError, ValueError) as error:
                assert "is no " in str(error)
        assert (cukiln.stats(), cukiln.backend_compile_count()) == (Stats(1, 2, 0), 0)
        assert "takes 3 arguments" in error_of(lambda: tile.launch(grid=1))
        assert "own threads" in error_of(lambda: tile.launch(*arguments, grid=1, block=2))
        too_much = lambda: scale.launch(*arguments, grid=1, shared_bytes=1 << 20)
        assert "cuKernelSetAttribute failed with error 1: refused" in error_of(too_much)
    """,
        env=bare,
    )
    assert said.splitlines() == [
        "load _Z9tile_mathILi32EEvPfif",
        "launch 4,1,1 1,1,1 0 0 (64, 128, 1.5)",
        "load _ZN3ops5scaleIfLi16EEEvPT_if",
        "launch 2,3,1 32,1,2 99000 5 (4096, 7, 0)",
        *(f"launch 1,1,1 1,1,1 0 {stream} (4096, 7, 0)" for stream in (6, 7, 8)),
    ]
    lab.write("my kernels/factor.h", "#define FACTOR 5\n")
    python(SCALE_COMPILER, 'assert "CUKILN_NVCC" in error_of(compiler.compile)', env=bare)
    (lab.folder / "my kernels/factor.h").unlink()
    python(SCALE_COMPILER, "assert compiler.compile().resources().registers", env=bare)


def test_a_bundle_of_version_1_opens_but_its_cuda_kernels_are_compiled_again(lab, python):
    imported = lab.command(f"import {FIXTURES}/kernels-v1.cukiln")
    assert imported.status == 0 and "another release" in imported.out + imported.err
    script = """
        compiler = KernelCompiler("template <int N> __global__ void k(int* p) { *p = N; }", "k")
        artifacts = compiler.generics([7]).target("sm_90").options(["-DA"]).compile()
        assert artifacts.lowered_name() == "_Z1kILi7EEvPi" and artifacts.cubin()[:4] == b"\\x7fELF"
        assert cukiln.backend_compile_count() == 1
    """
    python(script)


def test_a_tile_kernel_in_a_bundle_of_version_2_serves(lab, python):
    assert lab.command(f"import {FIXTURES}/kernels-v2.cukiln").status == 0
    python(
        f"""
        compiler = KernelCompiler.from_bytecode(open("{FIXTURES}/tile_math_13_2.bc", "rb").read())
        assert compiler.target("sm_120").compile().cubin()[:4] == b"\\x7fELF"
        """,
        env={"CUKILN_TILEIRAS": "/missing"},
    )


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="this machine has a driver")
def test_loading_without_a_driver_says_so(python):
    python('assert "needs NVIDIA\'s driver" in error_of(lambda: cukiln.Kernel.load(tile_math()))')


def test_the_installed_library_from_cpp(lab):
    kernels.use_tile_tools(lab)
    kernels.use_stand_in_driver(lab)
    prefix = lab.root / "prefix"
    for command in (
        ["cmake", "--install", tools.ROOT / "build", "--prefix", prefix],
        [
            "cmake",
            "-GNinja",
            "-Bbuild",
            f"-DCMAKE_PREFIX_PATH={prefix}",
            f"-DKERNELS={kernels.KERNELS}",
            tools.ROOT / "tests/consumer",
        ],
        ["ninja", "-Cbuild"],
        ["build/consumer"],
    ):
        run = lab.run(command)
        assert run.status == 0, run.out + run.err
    assert "launch 4,1,1 1,1,1 0 0 (0, 128, 1.5)" in run.err


@pytest.mark.full
def test_cute_takes_the_accelerated_path(lab, python):
    python(f"""
        compiler = KernelCompiler.from_file("transpose.cu", "transpose").target("sm_90")
        compiler = compiler.options(["-I{tools.CUTLASS}"])
        for rows in (2, 3):
            shaped = compiler.generics([rows, 4]).strides({{"output": [4, 1]}})
            assert shaped.compile().ptx().count("st.global") == 4 * rows
    """)
    largest = max(snapshot["bytes"] for snapshot in lab.stats()["snapshots"])
    assert largest > 150 << 20 and "snapshot" in lab.log()[-1]["reused"], "it should hold CuTe"
