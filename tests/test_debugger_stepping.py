"""Stepping in the host's gdb, where a program's threads stand in for a GPU's."""

import re
import shutil

import pytest
from support.debugger import WAYS, WHERE, answers, converse, places

from bench import tools

pytestmark = pytest.mark.skipif(not shutil.which("gdb"), reason="gdb is missing: run scripts/setup")

# The thread in `chosen` leaves `wait_for_other` only after the other has made several calls to it.
RACE = """\
#include <pthread.h>
volatile int rounds, sum; thread_local bool is_chosen;
int wait_for_other(int depth) {
  for (int seen = rounds; is_chosen && rounds < seen + 3;) {}
  return depth ? wait_for_other(depth - 1) + 1 : is_chosen;
}
void work() {
  sum = wait_for_other(0);
  wait_for_other(wait_for_other(1));
  if (!is_chosen) rounds = rounds + 1;
  if (is_chosen) *(volatile int*)nullptr = 0;
}
void* other(void*) { for (;;) work(); }
void* chosen(void*) {
  is_chosen = true;
  work();
  return nullptr;
}
int main() {
  pthread_t thread;
  pthread_create(&thread, nullptr, other, nullptr);
  pthread_create(&thread, nullptr, chosen, nullptr);
  pthread_join(thread, nullptr);
}
"""
CHOSEN = "block (0,0,0), thread (3,0,0)"
TO_WORK = ["break 16", "run", "set scheduler-locking step", "step"]


def debug(lab, commands, way="batch", source=RACE):
    lab.write("a.cpp", source)
    assert lab.run(["g++", "-g", "-pthread", "a.cpp"]).status == 0
    # As cuda-gdb's own command is, it must be there before cukiln's script runs.
    stand_in = tools.ROOT / "tests/support/stand_in_cuda.py"
    program = lab.script("cuda-gdb", f'exec gdb -ix {stand_in} "$@"')
    return converse(lab, f"--debugger {program}", commands, way)


@pytest.mark.parametrize("way", WAYS)
def test_next_ends_in_the_chosen_thread_while_another_meets_breakpoints(lab, way):
    commands = [*TO_WORK, "break 10 if !is_chosen", "next", WHERE, "delete", "break 8"]
    transcript = debug(lab, [*commands, "next 2", WHERE, "next"], way)
    assert places(transcript) == [(9, "16", CHOSEN), (11, "16", CHOSEN)]
    *passed, fault = answers(transcript, "next") or [transcript]
    assert "SIGSEGV" in fault
    for said, line in zip(passed, (9, 11), strict=False):
        assert "Breakpoint" not in said
        if way == "prompt":
            assert re.search(rf"\n{line}\t", said)
        else:
            assert re.findall(r"(?m)^[*^]\w+", said) == ["^running", "*running", "*stopped"]
            assert re.search(rf'Idx="\(3,0,0\)".*end-stepping-range.*line="{line}"', said)


@pytest.mark.sampled
@pytest.mark.parametrize("way", ["batch", "prompt", "mi"])
def test_finish_ends_in_the_chosen_thread(lab, way):
    commands = [*TO_WORK, "step", WHERE, "break 10", "finish", WHERE]
    transcript = debug(lab, commands, way)
    assert places(transcript) == [(4, "8", CHOSEN), (8, "16", CHOSEN)]
    if way == "mi":
        assert transcript.partition(">>> finish")[2].count("*stopped") == 1


@pytest.mark.parametrize(
    ("breakpoint_", "line", "caller"),
    [
        ("tbreak 5 thread 3", 5, "8"),
        ("break 5 if depth", 5, "9"),
        ("break 5 if 0", 10, "16"),
        ("break 9 if 0", 10, "16"),
    ],
)
def test_next_passes_no_breakpoint_of_the_chosen_thread(lab, breakpoint_, line, caller):
    transcript = debug(lab, [*TO_WORK, breakpoint_, "next 2", WHERE])
    assert places(transcript) == [(line, caller, CHOSEN)]


@pytest.mark.full
def test_next_works_while_commands_are_traced(lab):
    commands = [*TO_WORK, "break 10 if !is_chosen", "set trace-commands on", "next"]
    assert places(debug(lab, [*commands, "set trace-commands off", WHERE])) == [(9, "16", CHOSEN)]


# The host's instructions for the GPU's, and a thread's function for its kernel.
AS_ON_A_GPU = """\
import re
from _cukiln_gdb import focus, moves, stepping
stepping.CALL, stepping.NO_JUMP = re.compile("call"), re.compile("(?!j|ret)")
every, resume = focus.frames, moves.Moves.resume
def from_work():
    names = [frame.name() for frame in every()]
    return every()[names.index("work()" if "work()" in names else "work"):]
focus.frames = stepping.frames = from_work
moves.Moves.resume = lambda self, command: (print("resumed:", command), resume(self, command))
"""


@pytest.mark.full
def test_next_passes_a_lines_calls_at_once_with_the_kernels_breakpoints_lifted(lab):
    lab.write("gpu.py", AS_ON_A_GPU)
    commands = [*TO_WORK, "next", "source gpu.py", "break 8", "next", WHERE, "info breakpoints"]
    commands += ["python print('back:', gdb.breakpoints()[1].locations[0].enabled)"]
    transcript = debug(lab, commands)
    assert places(transcript) == [(10, "16", CHOSEN)] and "back: True" in transcript
    assert transcript.count("resumed: stepi") == 1 and transcript.count("already hit") == 1


def test_next_passes_a_wait_and_recursion_and_returns_to_the_caller(lab):
    commands = [*TO_WORK, "next", "step", "next", WHERE, "next", WHERE, "next", WHERE]
    assert [place[:2] for place in places(debug(lab, commands))] == [(5, "9"), (6, "9"), (10, "16")]


@pytest.mark.sampled
@pytest.mark.parametrize("way", WAYS)
def test_next_on_the_host_passes_calls_and_leaves_step_as_it_was(lab, way):
    source = "int f() { return 0; }\nint main() {\n  f();\n  f();\n  f();\n}\n"
    line = 'python print("line=%d" % gdb.newest_frame().find_sal().line)'
    commands = ["next", "break main", "run", "next 2", line, "step", line]
    transcript = debug(lab, commands, way, source)
    assert re.findall(r"line=(\d+)", transcript) == ["5", "1"] and "not being run" in transcript
