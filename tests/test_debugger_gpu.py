"""`cukiln gdb`, with cuda-gdb on a GPU."""

import fcntl
import os
import re
import shutil

import pytest
from support import debug_cases
from support.debugger import (
    LOOKS,
    TYPES,
    VALUES,
    WAYS,
    WHERE,
    answers,
    check_health,
    check_value,
    converse,
    line_with,
    places,
    transcribe,
    value_commands,
)
from support.lab import NEEDS_GPU, Lab
from support.traces import EXAMPLES, INCLUDE

from bench import tools

pytestmark = [
    *NEEDS_GPU,
    pytest.mark.skipif(not shutil.which("cuda-gdb"), reason="cuda-gdb is not on PATH"),
]
TUTORIAL = tools.CUTLASS.parent / "examples/cute/tutorial/hopper/wgmma_tma_sm90.cu"
CHOSEN = "block (2,0,0), thread (100,0,0)"
CHOOSE = ["break a.cu:8", "run", "delete", "cuda block 2 thread 100"]

# The thread that is chosen below is the last to come back from each call.
RACE = """\
__device__ int dawdle(int value) {
  const long long start = clock64();
  while (blockIdx.x == 2 && threadIdx.x / 32 == 3 && clock64() - start < 50'000'000) {}
  return value + 1;
}
__global__ void k(int* out) {
  int value = 1000 * blockIdx.x + threadIdx.x;
  value = dawdle(value);
  value = dawdle(dawdle(value));
  __syncthreads();
  value = dawdle(value);
  out[0] = dawdle(value);
}
int main() {
  int* out;
  cudaMalloc(&out, 4);
  k<<<4, 128>>>(out);
  return cudaDeviceSynchronize();
}
"""


@pytest.fixture(scope="module", autouse=True)
def one_worker_at_a_time():
    """Debuggers that share a GPU wait for a time slice at each step."""
    with open(__file__) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@pytest.fixture(scope="module")
def new_lab(tmp_path_factory):
    labs = []

    def make():
        labs.append(Lab(tmp_path_factory.mktemp("debugger"), tools.default_nvcc()))
        return labs[-1]

    yield make
    for lab in labs:
        lab.close()


def build(lab, arguments):
    built = lab.command(f"debug nvcc -w -std=c++17 -I{tools.CUTLASS} {arguments}")
    assert built.status == 0, built.err
    return lab


def debug(lab, source, commands):
    lab.write("a.cu", source)
    return converse(build(lab, "-arch=native a.cu"), "", commands)


def printed(transcript):
    return re.findall(r"^\$\d+ = (.*)", transcript, re.MULTILINE)


def check_one_stop_each(transcript, thread, lines):
    """As an IDE sees each `next`."""
    indices = re.findall(r"\(.*?\)", thread)
    for records, line in zip(answers(transcript, "next"), lines, strict=True):
        (stop,) = re.findall(r"(?m)^\*stopped.*", records)
        assert 'blockIdx="{}",threadIdx="{}"'.format(*indices) in stop and f'line="{line}"' in stop
        assert "Breakpoint" not in records


class TestValues:
    @pytest.fixture(scope="class")
    def transcript(self, new_lab):
        lab = build(new_lab(), f"-arch=native {VALUES}")
        # Before the kernel is loaded, the second breakpoint would move on to host code.
        kernel, look = (line_with(VALUES, text) for text in ("All::hold_each(", "// Look here"))
        start = [f"break {VALUES.name}:{kernel}", "run", "delete"]
        start += [f"break {VALUES.name}:{look}", "continue"]
        return transcribe(lab, "", [*start, *value_commands()], seconds=50)

    def test_the_program_ends_well(self, transcript):
        check_health(transcript)
        assert "exited normally" in transcript

    @pytest.mark.parametrize("look", LOOKS)
    @pytest.mark.parametrize("name", TYPES)
    def test_it_is_what_the_host_put_there(self, transcript, name, look):
        check_value(transcript, name, look)


@pytest.fixture(scope="module")
def at_gemm(new_lab):
    """Runs commands at the call to `gemm` in CuTe's tutorial of wgmma and TMA.

    TUTORIAL_BUILT_AHEAD may name its debug build from a machine with no GPU.
    """
    if not TUTORIAL.exists():
        pytest.skip(f"{TUTORIAL} is missing")
    lab = new_lab()
    if ahead := os.environ.get("TUTORIAL_BUILT_AHEAD"):
        shutil.copy(ahead, lab.folder / "a.out")
    else:
        build(lab, f"-arch=sm_90a -I{tools.CUTLASS}/../tools/util/include {TUTORIAL}")
    place = f"{TUTORIAL.name}:{line_with(TUTORIAL, 'gemm(mma, tCrA')}"
    start = ["set args 256 128 256", f"break {place}", "run"]
    return lambda commands, way: transcribe(lab, "", [*start, *commands, "kill"], way, seconds=30)


# The corner of A that TMA has copied, by plain arithmetic on a pointer to global memory.
CORNER_OF_A = [
    "python import re; from _cukiln_gdb.exact_types import leaves_of",
    "python *_, c = leaves_of(gdb.parse_and_eval('gC'))",
    r"python address = int(re.search(r'0x\w+', str(gdb.parse_and_eval('tma_a')))[0], 16)",
    "python a = c + (address - int(c)) // 2 + 128 * int(gdb.parse_and_eval('blockIdx.x'))",
    "python print('A:', *[(a + m + 256 * k).dereference() for m in range(8) for k in range(8)])",
]


class TestValuesInTheTutorial:
    @pytest.fixture(scope="class")
    def transcript(self, at_gemm):
        commands = ["print tma_a", "print sA", "print $at(tCrA, 0)", "print $at(tCrA, 0, 0, 0, 1)"]
        commands += ["tensor sA(0:8,0:8,0)", *CORNER_OF_A, r"echo sums\n", "tensor tCrC(0:4,0,0)"]
        return at_gemm(commands, "batch")

    def test_nothing_fails(self, transcript):
        check_health(transcript)

    def test_the_tensor_map(self, transcript):
        sizes = r"sizes \(256,256\), strides \(512\) B, box \(64,8\), swizzle 128B"
        assert re.match(rf"tensor_map\(f16 at 0x\w+, {sizes}", printed(transcript)[0])

    def test_descriptors_point_to_their_stages(self, transcript):
        shared, *descriptors = printed(transcript)[1:]
        start = int(re.match(r"Sw<3,4,3>_smem_ptr\((0x\w+)\) o ", shared)[1], 16) % (1 << 18)
        assert descriptors == [
            f"smem_desc(start {address:#x}, leading 0 B, stride 2048 B, swizzle 128B)"
            for address in (start, start + 128 * 64 * 2)
        ]

    def cells(self, text):
        return " ".join(re.findall(r"(?m)^\d:(.*)", text)).split()

    def test_shared_memory_holds_the_tutorials_numbers(self, transcript):
        cells = self.cells(transcript.partition("sums\n")[0])
        assert len(cells) == 64 and set(cells) == {"1", "-1"}

    def test_the_swizzle_is_that_of_tma(self, transcript):
        (in_global,) = re.findall(r"(?m)^A: (.*)", transcript)
        assert self.cells(transcript.partition("sums\n")[0]) == in_global.split()

    def test_the_accumulators_start_at_zero(self, transcript):
        assert self.cells(transcript.partition("sums\n")[2]) == ["0"] * 4


def test_stepping_through_cute(lab):
    commands = ["break a.cu:9", "break a.cu:12", "run", "step", "bt", "continue"]
    commands += ["print rows", "print layout", "step", "finish", "step", "bt"]
    out = debug(lab, debug_cases.CUTE_KERNEL + debug_cases.MAIN, [*commands, "delete", "continue"])
    assert re.search(r"Breakpoint 1, .*a.cu:9\n", out)
    assert re.search(r"#0 .*cute::gemm<.*gemm.hpp:\d+\n(.*\n)?#1 .* k\b.*a.cu:9", out)
    assert "$1 = 2\n$2 = (2,_2):(_2,1)\n" in out
    assert re.search(r"#0 .*cute::copy<.*copy.hpp:\d+\n(.*\n)?#1 .* k\b.*a.cu:12", out)
    assert " ".join(map(str, debug_cases.CUTE_RESULT)) in out


def test_tensor_maps_show_what_the_driver_was_given(lab):
    source = VALUES.with_name("debugger_tensor_maps.cu")
    assert lab.command(f"debug nvcc -arch=native {source}").status == 0
    commands = [f"break {source.name}:{line_with(source, '// Look here')}", "run"]
    for holder in ("maps.", "in_global->"):
        commands += [f"print {holder}{name}" for name in ("tile", "deep", "line")]
    transcript = converse(lab, "", [*commands, "continue"])
    given = re.findall(r"^host: (.*)", transcript, re.MULTILINE)
    assert len(given) == 3 and printed(transcript) == 2 * given


def test_the_focus_stays_on_the_chosen_thread(lab):
    commands = list(CHOOSE)
    show = 'python print("at", gdb.newest_frame().find_sal().line, gdb.parse_and_eval("value"))'
    for command in ("next", "next", "next", "step", "finish", "next"):
        commands += [command, show, "cuda block thread"]
    out = debug(lab, RACE, commands)
    assert re.findall(r"^block .*", out, re.MULTILINE) == [CHOSEN] * 6
    seen = [(9, 2101), (10, 2103), (11, 2103), (2, 2103), (11, 2103), (12, 2104)]
    assert re.findall(r"^at .*", out, re.MULTILINE) == [f"at {a} {b}" for a, b in seen]


def test_next_passes_a_long_loop_within_a_line(lab):
    source = RACE.replace("value = dawdle(value);", "for (int i = 0; i < 9000; ++i) ++value;", 1)
    transcript = debug(lab, source, [*CHOOSE, "next", WHERE, "print value", "kill"])
    assert places(transcript) == [(9, "None", CHOSEN)] and printed(transcript) == ["11100"]


class TestWithABreakpointForOtherThreads:
    @pytest.fixture(scope="class", params=WAYS)
    def way(self, request):
        return request.param

    @pytest.fixture(scope="class")
    def transcript(self, new_lab, way):
        lab = new_lab()
        lab.write("a.cu", RACE)
        commands = [*CHOOSE, "break a.cu:9 if blockIdx.x != 2", "next", WHERE, "next 2", WHERE]
        commands += ["print value", *(["step", WHERE, "finish", WHERE] * (way != "mi-async"))]
        return transcribe(build(lab, "-arch=native a.cu"), "", [*commands, "kill"], way, seconds=30)

    def test_next_keeps_its_thread(self, transcript, way):
        assert places(transcript)[:2] == [(9, "None", CHOSEN), (11, "None", CHOSEN)]
        assert "$1 = 2103" in transcript

    def test_the_rest_of_the_session(self, transcript, way):
        check_health(transcript)
        if way != "mi-async":
            assert places(transcript)[2:] == [(2, "11", CHOSEN), (11, "None", CHOSEN)]
        if way.startswith("mi"):
            check_one_stop_each(transcript, CHOSEN, (9, 11))


class TestNextPassesWgmmaInTheTutorial:
    @pytest.fixture(scope="class", params=("batch", "prompt", "mi-async"))
    def way(self, request):
        return request.param

    @pytest.fixture(scope="class")
    def transcript(self, at_gemm, way):
        return at_gemm([WHERE, "next", WHERE, "next 2", WHERE, "continue", WHERE], way)

    @pytest.fixture
    def lines(self):
        texts = ("gemm(mma, tCrA", "warpgroup_commit_batch();", "ConsumerBarType::arrive(")
        return [line_with(TUTORIAL, text) for text in texts]

    @pytest.mark.parametrize("commands", [1, 2])
    def test_it_keeps_its_thread_and_frame(self, transcript, lines, commands):
        stops = places(transcript)
        assert stops[commands] == (lines[commands], "None", stops[0][2])

    def test_the_breakpoint_still_works(self, transcript, lines):
        assert places(transcript)[3][:2] == (lines[0], "None")

    def test_it_says_nothing_of_other_threads(self, transcript, lines, way):
        check_health(transcript)
        assert "Breakpoint -" not in transcript and "has left" not in transcript
        if way.startswith("mi"):
            check_one_stop_each(transcript, places(transcript)[0][2], lines[1:])


def test_next_passes_wgmma_while_other_warps_run_the_same_calls(lab):
    build(lab, f"-arch=sm_90a -DCUKILN_TRACE=0 -I{INCLUDE} {EXAMPLES}/pipelined_gemm.cu")
    lines = (EXAMPLES / "pipelined_gemm.cuh").read_text().splitlines()
    first, last = (
        next(number for number, line in enumerate(lines, 1) if text in line)
        for text in ("before_products()", "empty[stage].arrive()")
    )
    show = 'python print("at", gdb.newest_frame().find_sal().line, gdb.newest_frame().older())'
    commands = [f"break pipelined_gemm.cuh:{first}", "run", "delete", "cuda block thread"]
    out = converse(lab, "", [*commands, *3 * ["next", show, "cuda block thread"], "kill"])
    threads = re.findall(r"^block .*", out, re.MULTILINE)
    assert threads == 4 * threads[:1] and "has left" not in out
    stops = [int(line) for line in re.findall(r"^at (\d+) None", out, re.MULTILINE)]
    assert len(stops) == 3 and first < stops[0] < stops[1] < stops[2] <= last
