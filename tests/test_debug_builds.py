"""`cukiln debug`: its command line, the store, the stack and the memory limit."""

import pytest
from support import debug_cases as cases
from support.meaning import elf_sections

from bench import tools

KERNEL = """\
__forceinline__ __device__ int helper(int x) { return x + 1; }
__global__ void k(int* p) { *p = helper(*p); }
int main() { return 0; }
"""
RECURSIVE = """\
__device__ int sum(int n) { return n > 0 ? n + sum(n - 1) : 0; }
__global__ void k(int* p) { *p = sum(*p); }
int main() {
  int* none = nullptr;
  void* values[] = {&none};
  cudaLaunchConfig_t config{};
  LAUNCH;
  LAUNCH;
}
"""
# Stands for the CUDA runtime, which launches nothing without a GPU.
RUNTIME = """\
#include <cstdio>
struct Extent { unsigned x, y, z; };
static unsigned long limit = 1024;
static int launch() { return std::printf("launch %lu\\n", limit), 0; }
extern "C" {
int cudaDeviceGetLimit(unsigned long* value, int which) { return *value = limit, which; }
int cudaDeviceSetLimit(int which, unsigned long value) {
  if (value > 1 << 19) return std::puts("refused"), 1;
  return std::puts("set"), limit = which ? 0 : value, 0;
}
int cudaThreadExchangeStreamCaptureMode(int*) { return 0; }
#define LAUNCH(name) int name() { return launch(); } int name##_ptsz() { return launch(); }
LAUNCH(cudaLaunchKernel) LAUNCH(__cudaLaunchKernel)
LAUNCH(cudaLaunchKernelExC) LAUNCH(cudaLaunchCooperativeKernel)
#define NOTHING(name) int name() { return 0; }
NOTHING(__cudaRegisterFatBinary) NOTHING(__cudaRegisterFatBinaryEnd)
NOTHING(__cudaUnregisterFatBinary) NOTHING(cudaGetLastError)
NOTHING(__cudaRegisterFunction) NOTHING(__cudaInitModule) NOTHING(__cudaGetKernel)
NOTHING(__cudaPushCallConfiguration) NOTHING(__cudaPopCallConfiguration)
}
"""
REPORTED_FLAGS = (
    "-isystem include -g -G -arch=sm_120a -std=c++17 --expt-relaxed-constexpr "
    "-DNDEBUG -Xcompiler=-fPIE -ftemplate-backtrace-limit=0 -Xcompiler=-Wconversion "
    "-Xcompiler=-fno-strict-aliasing"
)


def test_a_build_with_keep_and_verbose_has_one_device_pass(any_lab):
    any_lab.write("a.cu", KERNEL)
    run = any_lab.command(f"debug nvcc {REPORTED_FLAGS} --keep --verbose -o app a.cu")
    assert run.status == 0 and run.log["outcome"] == "compiled", run.err
    assert run.err.count('cicc" ') == 1 and "-arch=sm_120a" in run.err
    assert b"_Z6helperi" in run.files["a.ptx"]
    assert any_lab.run(["./app"]).status == 0


def test_flags_are_added_and_the_notice_comes_once(lab):
    lab.write("a.cu", KERNEL)
    first, again = (lab.command("debug nvcc -c a.cu") for _ in range(2))
    assert all(word in first.err for word in ("slower", "setmaxnreg", "wgmma"))
    assert (again.err, again.log["outcome"], again.files) == ("", "hit", first.files)
    assert first.log["arguments"] == ["-g", "-G", "-c", "a.cu"]


def test_debug_and_plain_builds_never_share_a_result(lab):
    lab.write("a.cu", KERNEL)
    for _ in range(2):
        assert b".func" in lab.command("debug nvcc -g -G --ptx a.cu").files["a.ptx"]
        lab.same_bytes("-g -G --ptx a.cu")


def test_other_step_options_reuse_the_front_end(lab):
    lab.write(cases.LIBRARY_PATH, cases.LIBRARY)
    lab.write("a.cu", cases.EFFECTS_KERNEL)
    lab.command("debug nvcc -std=c++17 -c a.cu")
    reused = lab.command("debug --step-into-all nvcc -std=c++17 -c a.cu")
    assert reused.log["outcome"] == "compiled" and "stage" in reused.log["reused"]
    lab.command("clear")
    fresh = lab.command("debug --step-into-all nvcc -std=c++17 -c a.cu")
    assert len({elf_sections(run.files["a.o"])[".nv_fatbin"] for run in (fresh, reused)}) == 1


def test_a_stored_front_end_is_not_used_with_another_module_id(lab):
    """The id comes from the host pass, which alone sees this header's change."""
    lab.write(
        "a.cu",
        '#ifndef __CUDA_ARCH__\n#include "host.h"\n#endif\n'
        "static __global__ void k() {}\nvoid go() { k<<<1, 1>>>(); }\n",
    )
    for name in ("first", "second"):
        lab.write("host.h", f"void {name}() {{}}\n")
        assert lab.same_bytes("-G -dc --no-compress a.cu").log["outcome"] == "compiled"


def test_the_setting_covers_each_debug_compile_of_a_cmake_build(lab):
    lab.write("debugged.cu", KERNEL)
    lab.write("fast.cu", KERNEL)
    lab.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.22)\nproject(p CUDA)\n"
        "add_library(both OBJECT debugged.cu fast.cu)\n"
        "set_source_files_properties(debugged.cu PROPERTIES COMPILE_OPTIONS -G)\n",
    )
    launcher = f"-DCMAKE_CUDA_COMPILER_LAUNCHER=env;CUKILN_DEBUG=1;{tools.CUKILN}"
    assert (
        lab.run(["cmake", "-GNinja", "-Bbuild", "-DCMAKE_CUDA_ARCHITECTURES=80", launcher]).status
        == 0
    )
    assert lab.run(["ninja", "-Cbuild"]).status == 0
    shrunk = {
        "-G" in line["arguments"]: "functions stay" in str(line["notes"]) for line in lab.log()
    }
    assert shrunk == {True: True, False: False}


def launches(lab, source, options="", flags=""):
    lab.write("a.cu", source)
    lab.write("runtime.cpp", RUNTIME)
    built = lab.command(f"debug {options} nvcc {flags} -arch=sm_80 -c a.cu")
    assert built.log["outcome"] == "compiled", built.err
    linked = lab.run(["g++", "a.o", "runtime.cpp"])
    assert linked.status == 0, linked.err
    return lab.run(["./a.out"]).out.splitlines()


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("launch", "flags"),
    [
        ("k<<<1, 1>>>(none)", ""),
        ("k<<<1, 1>>>(none)", "--default-stream per-thread -Xcompiler -Wall,-Wextra,-Werror"),
        ("cudaLaunchKernelEx(&config, k, none)", ""),
        ("cudaLaunchCooperativeKernel((void*)k, 1, 1, values)", ""),
    ],
)
def test_the_stack_is_raised_before_a_kernel_that_ptxas_cannot_size(any_lab, launch, flags):
    source = RECURSIVE.replace("LAUNCH", f"(void)values, (void)config; {launch}")
    assert launches(any_lab, source, flags=flags) == ["set", "launch 16384", "launch 16384"]


def test_the_stack_follows_the_frames_and_the_option(lab):
    source = RECURSIVE.replace("LAUNCH", "k<<<1, 1>>>(none)")
    large = source.replace("*p = sum", "volatile int a[8000]; a[*p] = sum")
    assert 40_000 < int(launches(lab, large)[-1].split()[1]) < 44_000
    assert launches(lab, source, "--stack 64K")[-1] == "launch 65536"
    assert launches(lab, source, "--stack 1M") == ["refused", "launch 1024", "launch 1024"]
    assert launches(lab, source, "--stack 0") == ["launch 1024"] * 2
    assert launches(lab, source.replace("n + sum(n - 1)", "n")) == ["launch 1024"] * 2
    lab.write("b.cu", source)
    assert "set CU_LIMIT_STACK_SIZE to 16384" in lab.command("debug nvcc --cubin b.cu").err


@pytest.mark.parametrize("call", ["elsewhere()", "function()"])
def test_a_call_that_may_leave_the_module_is_guarded(lab, call):
    kernel = f"__global__ void k(void (*function)()) {{ {call}; }}\n"
    lab.write("a.cu", f'extern "C" __device__ void elsewhere();\n{kernel}')
    assert "raise the stack limit" in lab.command("debug nvcc -dc a.cu").notes


def test_a_guarded_program_links_with_the_real_runtime(any_lab):
    any_lab.write("a.cu", RECURSIVE.replace("LAUNCH", "k<<<1, 1>>>(none)"))
    run = any_lab.command("debug nvcc -w -arch=sm_80 a.cu")
    assert "raise the stack limit" in run.notes, run.err
    assert any_lab.run(["./a.out"]).status == 0


def test_the_memory_limit_ends_a_stage_with_advice_and_nothing_runs_after(lab):
    lab.write("a.cu", cases.CUTE_KERNEL)
    run = lab.command(f"debug --memory 150M nvcc -std=c++17 -I{tools.CUTLASS} --cubin a.cu")
    assert (run.status, run.files) == (1, {})
    assert "cicc was ended at" in run.err and "raise --memory" in run.err
    assert "plain nvcc" not in run.err


def test_a_fallback_is_announced_limited_and_shows_progress(lab):
    lab.write("a.cu", cases.CUTE_KERNEL)
    command = f"debug --memory 150M nvcc -std=c++17 -I{tools.CUTLASS} --time t.csv --cubin a.cu"
    run = lab.command(command, env={"CUKILN_DEBUG_PROGRESS": "0.1"})
    assert run.status == 1 and "a.cubin" not in run.files
    assert (
        run.err.index("plain nvcc -G runs")
        < run.err.index("running cicc (")
        < run.err.index("was ended")
    )


def test_a_compile_error_is_nvccs_own(lab):
    lab.write("a.cu", "__global__ void k() { missing(); }\n")
    theirs, ours = lab.nvcc("-g -G -c a.cu"), lab.command("debug nvcc -c a.cu")
    assert ours.status == theirs.status != 0 and ours.err.endswith(theirs.err)


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("debug", "give an nvcc command"),
        ("debug g++ a.cpp", "give an nvcc command"),
        ("debug --memory lots nvcc a.cu", "give a size"),
    ],
)
def test_a_wrong_command_names_the_remedy(lab, words, remedy):
    run = lab.command(words)
    assert run.status == 2 and remedy in run.err
