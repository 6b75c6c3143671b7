"""Keeps `next`, `step` and `finish` on the GPU thread that had the focus.

To pass over a call, cuda-gdb sets a breakpoint after it and resumes the whole device. The first
thread to reach any breakpoint then takes over the command, while the chosen one is still inside
the call or runs on unwatched.

`next` is replaced: it moves the chosen thread by instructions, and waits for it after calls.
`step` and `finish` stay gdb's, which knows what to skip and what was returned, and a stop that is
not the chosen thread's is made good before gdb reports it.
"""

from __future__ import annotations

import contextlib
import math
import re
from collections import Counter
from functools import partial
from typing import Any, NamedTuple

import gdb

from .focus import (
    addresses_of,
    call_depth,
    calls_below,
    focus,
    frames,
    line_of,
    return_of,
    users_breakpoints_here,
)
from .hooks import add_hook, output_of
from .moves import Moves

MOST_ROUNDS = 2  # Of a loop within one line, before the other threads are let run.
# ptxas also jumps with CALL.REL.
CALL = re.compile(r"(@\S+\s+)?CALL\.ABS\b")
NO_JUMP = re.compile(
    r"(?!.*\b(BRA|BRX|JMP|JMX|CALL|RET|RTT|EXIT|KILL|BPT|COLLECTIVE))(@\S+\s+)?[A-Z][A-Z\d]"
)


def has_lines() -> bool:
    return gdb.newest_frame().find_sal().symtab is not None


def starts_another_line(line: tuple[str, int]) -> bool:
    frame = gdb.newest_frame()
    # The line of an inlined call has no address.
    return has_lines() and line_of(frame) != line and frame.find_sal().pc in (0, None, frame.pc())


def ways_out_of_line() -> dict[int, float]:
    """The starts of the function's other lines, and where it returns to."""
    frame = gdb.newest_frame()
    function, place, depth = addresses_of(frame), frame.find_sal(), call_depth(frame)
    ways: dict[int, float] = {
        entry.pc: depth
        for entry in place.symtab.linetable()
        if entry.pc in function and entry.line != place.line
    }
    return {**ways, **return_of(frame)} if frame.older() else ways


def after_last_call(frame: Any, last: int) -> int | None:
    """Of the calls up to the address `last`, that the thread is sure to pass with no jump."""
    found, address = None, frame.pc()
    with contextlib.suppress(gdb.error):  # Without cuobjdump, the thread is stepped instead.
        while address <= last:
            instruction = frame.architecture().disassemble(address)[0]
            text, address = instruction["asm"].strip(), address + instruction["length"]
            if CALL.match(text):
                found = address
            elif not NO_JUMP.match(text):
                break
    return found


def enable_places(breakpoints: list[Any], addresses: set[int], is_enabled: bool) -> None:
    # A module that loads meanwhile makes gdb list each breakpoint's places anew.
    for one in breakpoints:
        for place in one.locations if one.is_valid() else ():
            if place.address in addresses:
                with contextlib.suppress(gdb.error):  # Its condition has no meaning there.
                    place.enabled = is_enabled


def pass_calls(moves: Moves, targets: dict[int, float], way: range = range(0)) -> None:
    """Nothing calls a kernel, so the thread can meet its breakpoints only on the given way.

    The others are lifted meanwhile, or each warp would stop there in each round of its loop.
    """
    kernel = addresses_of(frames()[0])
    plain = [one for one in gdb.breakpoints() if one.type == gdb.BP_BREAKPOINT and not one.commands]
    addresses = {place.address for one in plain for place in one.locations}
    spared = {place.address for one in plain for place in one.locations if not place.enabled}
    lifted = {at for at in addresses - spared - set(targets) if at in kernel and at not in way}
    try:
        enable_places(plain, lifted, False)
        moves.run_to(targets)
    finally:
        enable_places(plain, lifted, True)


def pass_line(moves: Moves) -> None:
    depth, line = len(frames()), line_of(gdb.newest_frame())
    visits, has_looked_ahead = Counter[int](), False
    while moves.return_to_thread():
        frame = gdb.newest_frame()
        place = frame.find_sal()
        first, here, last = place.pc or 0, frame.pc(), place.last or 0
        visits[here] += 1
        end = None
        if first < here <= last and not has_looked_ahead:
            end, has_looked_ahead = after_last_call(frame, last), True
        # A loop may be waiting for other threads, which stand still while this one steps.
        if visits[here] > MOST_ROUNDS and has_lines() and frame.type() != gdb.INLINE_FRAME:
            moves.run_to(ways_out_of_line())
        elif end:
            pass_calls(moves, {end: call_depth(frame)}, range(here + 1, end))
        else:
            moves.resume("stepi")
        if not moves.return_to_thread():
            return
        if first < gdb.newest_frame().pc() <= last:
            continue  # Unwinding costs more than the step did.
        has_looked_ahead = False
        if calls := calls_below(depth):
            pass_calls(moves, return_of(calls[0]))
            if moves.is_over:
                return
        if (now := len(frames())) < depth:
            # Back in the caller, the rest of the call's line is passed too.
            frame = gdb.newest_frame()
            if frame.find_sal().pc == frame.pc():
                return
            depth, line = now, line_of(frame)
        if now == depth and starts_another_line(line):
            return


def pass_host_lines(arguments: str) -> None:
    """gdb's own `next` is gone once it is replaced, but it is `step` with all functions skipped."""
    gdb.execute("skip -rfunction .", to_string=True)
    number = output_of("info skip").splitlines()[-1].split()[0]
    events = (gdb.events.stop, gdb.events.exited)

    def restore(event: Any = None) -> None:
        gdb.execute(f"skip delete {number}")
        for one in events if event else ():
            one.disconnect(restore)

    try:
        gdb.execute(f"step {arguments}")
    finally:
        if (thread := gdb.selected_thread()) is not None and thread.is_running():
            for one in events:
                one.connect(restore)
        else:
            restore()


class Next(gdb.Command):  # type: ignore[misc]
    """Step program, proceeding through subroutine calls.
    Usage: next [N]

    On a GPU, the focus stays on its thread. Other threads run during each call."""

    def invoke(self, arguments: str, from_terminal: bool) -> None:
        try:
            if thread := focus():
                count = arguments.strip().removesuffix("&").strip()
                self._pass_lines(thread, int(gdb.parse_and_eval(count or "1")))
            else:
                pass_host_lines(arguments)
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from None

    def _pass_lines(self, thread: str, count: int) -> None:
        moves, function = Moves(thread, is_running=False), gdb.newest_frame().name()
        try:
            while count > 0 and not moves.is_over:
                pass_line(moves)
                count -= 1
        finally:
            moves.report(function)


class Start(NamedTuple):
    command: str
    thread: str
    depth: int  # Of the frame in which the command should end.
    line: tuple[str, int]

    def has_strayed(self) -> bool:
        """The stop is another thread's, or in a call that the command should have passed."""
        if (thread := focus()) != self.thread:
            return thread is not None
        may_end_in_call = (self.command == "step" and has_lines()) or users_breakpoints_here()
        return not may_end_in_call and len(frames()) > self.depth

    def catch_up(self, moves: Moves) -> None:
        while not moves.is_over and self.has_strayed():
            stray = focus()
            enters = self.command == "step" and has_lines() and len(frames()) == self.depth + 1
            entered = {gdb.newest_frame().pc(): math.inf} if enters else {}
            if not moves.return_to_thread():
                return
            if calls := calls_below(self.depth):
                moves.run_to({**return_of(calls[0]), **entered}, stray)
            if self.command == "finish" or moves.is_over or len(frames()) > self.depth:
                return
            if not starts_another_line(self.line):
                moves.resume(self.command)


class StrayStops:
    def __init__(self) -> None:
        self._start: Start | None = None
        self._is_catching_up = False
        self._hides_result = False

    def before(self, command: str) -> None:
        # A hook cannot wait for the program while a command runs in the background.
        if not self._is_catching_up and not gdb.parameter("mi-async") and (thread := focus()):
            selected = gdb.selected_frame() if command == "finish" else gdb.newest_frame()
            depth = len(frames()) - selected.level() - (command == "finish")
            self._start = Start(command, thread, depth, line_of(selected)) if depth else None

    def forget(self) -> None:
        self._start = None

    def at_stop(self) -> None:
        """gdb does not report a stop if its hook resumes the program."""
        start, self._start = self._start, None
        if not start or not start.has_strayed():
            return
        if " signal " in output_of("info program"):
            return  # A fault keeps its own thread.
        moves = Moves(start.thread, is_running=True)
        self._is_catching_up = True
        try:
            start.catch_up(moves)
        finally:
            self._is_catching_up = False
            if focus() == start.thread:
                gdb.write(f"[Back on CUDA {start.thread}]\n")
            if moves.has_resumed:
                moves.report(None)
            elif gdb.parameter("print finish"):  # The value would be another thread's.
                gdb.set_parameter("print finish", False)
                self._hides_result = True

    def after_stop(self, event: Any) -> None:
        if self._hides_result:
            gdb.set_parameter("print finish", True)
        self._hides_result = False


def register() -> None:
    try:
        gdb.execute("help cuda", to_string=True)
    except gdb.error:
        return
    Next("next", gdb.COMMAND_RUNNING)
    strays = StrayStops()
    add_hook("hook-stop", strays.at_stop)
    gdb.events.stop.connect(strays.after_stop)
    gdb.events.before_prompt.connect(strays.forget)
    for command in ("step", "finish"):
        add_hook(f"hook-{command}", partial(strays.before, command))
