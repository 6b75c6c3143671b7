"""Keeps `next`, `step` and `finish` on the GPU thread that had the focus.

To pass over a call, cuda-gdb sets a breakpoint after it and resumes the whole device. The first
thread to reach any breakpoint then takes the focus, or ends the command while the chosen one is
still inside the call. Hooks finish the command for the chosen one.
"""

from __future__ import annotations

from functools import partial
from typing import Any, NamedTuple

import gdb

from .frames import heading
from .hooks import add_hook

QUIET = "suppress-cli-notifications"
SHORTCUTS = "cuda single_stepping_optimizations"
COMMANDS = ("next", "step", "finish")


def quietly(command: str) -> str:
    return str(gdb.execute(f"with {QUIET} -- {command}", to_string=True))


def focus() -> str | None:
    """Such as "kernel 0 block (0,0,0) thread (1,0,0)", which the command `cuda` takes back."""
    try:
        said = str(gdb.execute("cuda kernel block thread", to_string=True)).strip()
    except gdb.error:
        return None
    return said.replace(", ", " ") if said.startswith("kernel ") else None


def move_focus(thread: str) -> bool:
    """False if it has ended."""
    try:
        quietly(f"cuda {thread}")
    except gdb.error:
        return False
    return focus() == thread


def frames() -> list[Any]:
    """From the kernel inwards."""
    found = [gdb.newest_frame()]
    while (older := found[-1].older()) is not None:
        found.append(older)
    return found[::-1]


def line_of(frame: Any) -> tuple[str, int]:
    place = frame.find_sal()
    return place.symtab.filename if place.symtab else "", place.line


def users_breakpoints_here() -> list[Any]:
    here = gdb.newest_frame().pc()
    return [
        one
        for one in gdb.breakpoints()
        if one.enabled and any(location.address == here for location in one.locations)
    ]


def has_lines() -> bool:
    return gdb.newest_frame().find_sal().symtab is not None


class Start(NamedTuple):
    command: str
    thread: str
    depth: int  # Of the frame in which the command should end.
    line: tuple[str, int]
    address: int

    def has_strayed(self) -> bool:
        """The stop is another thread's, or in a call that the command should have passed."""
        if (thread := focus()) != self.thread:
            return thread is not None
        may_end_in_call = (self.command == "step" and has_lines()) or users_breakpoints_here()
        return not may_end_in_call and len(frames()) > self.depth


class FocusKeeper:
    def __init__(self) -> None:
        self._start: Start | None = None
        self._was_signalled = False
        self._has_hit_breakpoint = False
        self._is_hiding = False
        self._owes_shortcuts = False
        gdb.events.stop.connect(self._note_stop)

    def _note_stop(self, event: Any) -> None:
        self._was_signalled = isinstance(event, gdb.SignalEvent)
        if self._was_signalled and self._is_hiding:
            gdb.write(f"[Stopped by {event.stop_signal}]\n")
        # Only the event tells of a condition that held, or of a temporary breakpoint.
        is_users = any(one.visible for one in getattr(event, "breakpoints", ()))
        self._has_hit_breakpoint = bool(is_users and self._start and focus() == self._start.thread)

    def hide_stray_stops(self) -> None:
        """Another thread's line, and the value that it returns, would pass for the chosen one's."""
        if self._start and not gdb.parameter(QUIET) and self._start.has_strayed():
            gdb.set_parameter(QUIET, True)
            self._is_hiding = True

    def forget(self) -> None:
        if self._is_hiding:
            gdb.set_parameter(QUIET, False)
        if self._owes_shortcuts:
            gdb.set_parameter(SHORTCUTS, True)
        self._start, self._is_hiding, self._owes_shortcuts = None, False, False

    def before(self, command: str) -> None:
        self.forget()
        if (thread := focus()) is not None:
            selected = gdb.selected_frame() if command == "finish" else gdb.newest_frame()
            depth = len(frames()) - selected.level() - (command == "finish")
            self._start = Start(command, thread, depth, line_of(selected), gdb.newest_frame().pc())
            # With them one warp runs a call alone, and never ends one that waits for others.
            if command == "next" and gdb.parameter(SHORTCUTS):
                gdb.set_parameter(SHORTCUTS, False)
                self._owes_shortcuts = True

    def after(self) -> None:
        start, has_hidden = self._start, self._is_hiding
        try:
            if start and self._must_catch_up(start) and not self._catch_up(start):
                gdb.write(f"[The focus has left CUDA {start.thread}]\n")
        finally:
            self.forget()
        if has_hidden and gdb.selected_thread() is not None:
            gdb.write(heading(gdb.newest_frame()))
            gdb.execute("with print frame-info source-line -- frame")

    def _must_catch_up(self, start: Start) -> bool:
        # An IDE's commands return while the program still runs. A fault keeps its own thread.
        host_thread = gdb.selected_thread()
        if host_thread is None or host_thread.is_running() or self._was_signalled:
            return False
        return not self._has_hit_breakpoint and start.has_strayed()

    def _catch_up(self, start: Start) -> bool:
        while self._must_catch_up(start):
            enters = start.command == "step" and has_lines() and len(frames()) == start.depth + 1
            if not self._leave_calls(start, gdb.newest_frame().pc() if enters else None):
                return False
            frame = gdb.newest_frame()
            if (
                start.command == "finish"
                or len(frames()) > start.depth
                or self._has_met_breakpoint(start)
            ):
                break
            if line_of(frame) != start.line and frame.find_sal().pc == frame.pc():
                break
            quietly(start.command)
        return focus() == start.thread

    def _has_met_breakpoint(self, start: Start) -> bool:
        has_moved = gdb.newest_frame().pc() != start.address
        is_at_plain_one = any(not one.condition for one in users_breakpoints_here())
        return self._has_hit_breakpoint or (has_moved and is_at_plain_one)

    def _leave_calls(self, start: Start, entered: int | None) -> bool:
        """Runs until the chosen thread is in the command's frame or at `entered`, in focus."""
        trap = None
        try:
            while (other := focus()) and not self._was_signalled and move_focus(start.thread):
                stack = frames()
                # An inlined call has no return to wait for.
                calls = [one for one in stack[start.depth :] if one.type() != gdb.INLINE_FRAME]
                if not calls or stack[-1].pc() == entered or self._has_met_breakpoint(start):
                    return True
                if trap is None:
                    trap = gdb.Breakpoint(f"*{stack[start.depth - 1].pc():#x}", internal=True)
                # Only the warp in focus passes its breakpoint, and ours may be waiting for it.
                move_focus(other)
                quietly("continue")
            return False
        finally:
            if trap is not None:
                trap.delete()


def register() -> None:
    keeper = FocusKeeper()
    add_hook("hook-stop", keeper.hide_stray_stops)
    gdb.events.before_prompt.connect(keeper.forget)
    for command in COMMANDS:
        add_hook(f"hook-{command}", partial(keeper.before, command))
        add_hook(f"hookpost-{command}", keeper.after)
