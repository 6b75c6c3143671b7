"""Keeps `next`, `step` and `finish` on the GPU thread that had the focus.

To pass over a call, cuda-gdb sets a breakpoint after it and resumes the whole device. The first
thread to reach any breakpoint then takes the focus. Hooks finish the command for the chosen one.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import gdb

COMMANDS = ("next", "step", "finish")


def quietly(command: str) -> str:
    return str(gdb.execute(f"with suppress-cli-notifications -- {command}", to_string=True))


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


def is_at_users_breakpoint() -> bool:
    return any(
        one.enabled and not one.condition and location.address == gdb.newest_frame().pc()
        for one in gdb.breakpoints()
        for location in one.locations
    )


class Start(NamedTuple):
    thread: str
    depth: int  # Of the frame in which the command should end.
    line: tuple[str, int]
    address: int


class FocusKeeper:
    def __init__(self) -> None:
        self._start: Start | None = None
        self._was_signalled = False
        gdb.events.stop.connect(self._note_stop)

    def _note_stop(self, event: Any) -> None:
        self._was_signalled = isinstance(event, gdb.SignalEvent)

    def before(self, command: str) -> None:
        self._start = None
        if (thread := focus()) is not None:
            selected = gdb.selected_frame() if command == "finish" else gdb.newest_frame()
            depth = len(frames()) - selected.level() - (command == "finish")
            self._start = Start(thread, depth, line_of(selected), gdb.newest_frame().pc())

    def after(self, command: str) -> None:
        start, self._start = self._start, None
        if start is None or not self._has_jumped(start):
            return
        if self._catch_up(command, start):
            gdb.write(f"[Back on CUDA {start.thread}]\n")
        elif focus() is not None and not self._was_signalled:
            gdb.write(f"[CUDA {start.thread} has ended]\n")
        if focus() is not None:
            gdb.execute("frame")

    def _has_jumped(self, start: Start) -> bool:
        # An IDE's commands return while the program still runs. A fault keeps its own thread.
        host_thread = gdb.selected_thread()
        if host_thread is None or host_thread.is_running() or self._was_signalled:
            return False
        return focus() not in (None, start.thread)

    def _catch_up(self, command: str, start: Start) -> bool:
        while self._has_jumped(start):
            if not self._leave_calls(start):
                return False
            frame = gdb.newest_frame()
            is_inside_line = line_of(frame) == start.line or frame.find_sal().pc != frame.pc()
            if command == "finish" or not is_inside_line or self._has_met_breakpoint(start):
                break
            quietly(command)
        return focus() == start.thread

    def _has_met_breakpoint(self, start: Start) -> bool:
        return gdb.newest_frame().pc() != start.address and is_at_users_breakpoint()

    def _leave_calls(self, start: Start) -> bool:
        """Focuses the chosen thread, and runs until it is back in the command's frame."""
        trap = None
        try:
            while (other := focus()) and not self._was_signalled and move_focus(start.thread):
                stack = frames()
                if len(stack) <= start.depth or self._has_met_breakpoint(start):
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


class Hook(gdb.Command):  # type: ignore[misc]
    """For cukiln's hooks, which keep the focus on one GPU thread."""

    def __init__(self) -> None:
        super().__init__("maintenance cukiln-focus", gdb.COMMAND_MAINTENANCE)
        self._keeper = FocusKeeper()

    def invoke(self, arguments: str, from_terminal: bool) -> None:
        moment, command = arguments.split()
        (self._keeper.before if moment == "before" else self._keeper.after)(command)


def register() -> None:
    Hook()
    for command in COMMANDS:
        for prefix, moment in (("hook", "before"), ("hookpost", "after")):
            gdb.execute(
                f"define {prefix}-{command}\nmaintenance cukiln-focus {moment} {command}\nend"
            )
