"""Resumes the program many times on behalf of one GPU thread, and reports one stop."""

from __future__ import annotations

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from typing import Any

import gdb

from .focus import block_of, call_depth, focus, move_focus, query, users_breakpoints_here
from .frames import heading, short_name
from .hooks import output_of

QUIET = "suppress-cli-notifications"
STANDARD_OUTPUT = 1
CONSOLE_RECORD = b'~"'
RESUMED = re.compile(rb"\d*[*^]running|\((cuda-)?gdb\) $")


@contextlib.contextmanager
def diverted_output(lines: list[bytes]) -> Iterator[None]:
    """gdb has no setting that keeps a stop from an IDE: it writes those records straight out."""
    gdb.flush()
    with tempfile.TemporaryFile() as file:
        saved = os.dup(STANDARD_OUTPUT)
        os.dup2(file.fileno(), STANDARD_OUTPUT)
        try:
            yield
        finally:
            os.dup2(saved, STANDARD_OUTPUT)
            os.close(saved)
            file.seek(0)
            lines += file.readlines()


def write_record(record: bytes) -> None:
    with open(STANDARD_OUTPUT, "wb", closefd=False) as output:
        output.write(record)


def fields(values: dict[str, Any]) -> str:
    quoted = {name: re.sub(r'["\\]', r"\\\g<0>", str(value)) for name, value in values.items()}
    return ",".join(f'{name}="{value}"' for name, value in quoted.items())


def stop_record(last: str, keeps_reason: bool) -> str:
    """The machine interface's, for the thread in focus, from the last that gdb wrote."""
    if not focus():
        return last
    said = query("device sm warp lane kernel grid block thread")
    place = {f"{name}Idx" if value[0] == "(" else name: value for name, value in said.items()}
    start = f"*stopped,CudaFocus={{{fields(place)}}}"
    if keeps_reason:
        return start + re.sub(r"^\*stopped(,CudaFocus=\{.*?\})?", "", last)
    frame = gdb.newest_frame()
    line = frame.find_sal()
    about = fields({"addr": f"{frame.pc():#018x}", "func": short_name(frame.name() or "??")})
    about += ",args=[]"
    if file := line.symtab:
        about += "," + fields(
            {"file": file.filename, "fullname": file.fullname(), "line": line.line}
        )
    threads = fields({"thread-id": gdb.selected_thread().global_num, "stopped-threads": "all"})
    return f'{start},reason="end-stepping-range",frame={{{about}}},{threads}\n'


class Moves:
    """Once the thread has met a breakpoint, faulted or ended, `is_over` is set."""

    def __init__(self, thread: str, is_running: bool) -> None:
        self.thread = thread
        self.is_over = False
        self.has_resumed = False
        self._is_running = is_running  # As far as an IDE knows.
        self._was_signalled = False
        self._was_trapped = False
        self._met: list[int] = []
        self._hits_to_pass: dict[int, int] = {}
        self._stopped: str | None = None
        self._breakpoint: int | None = None
        self._said = ""
        self._last_stop = b""

    def _note_stop(self, event: Any) -> None:
        self._was_signalled = isinstance(event, gdb.SignalEvent)
        self._was_trapped = isinstance(event, gdb.BreakpointEvent)
        # The event lists each breakpoint at the address, but only a condition that held is a hit.
        self._met = [
            one.number
            for one in getattr(event, "breakpoints", ())
            if one.visible and one.hit_count > self._hits_to_pass.get(one.number, 0)
        ]

    def _pass_on(self, records: list[bytes]) -> None:
        for record in records:
            if record.startswith(b"*stopped"):
                self._last_stop = record
            elif record.startswith(CONSOLE_RECORD) and self._was_trapped:
                continue  # It announces a stop that is none of the user's business.
            elif not (self._is_running and RESUMED.match(record)) and QUIET.encode() not in record:
                write_record(record)
        self._is_running = True

    def resume(self, command: str) -> None:
        self.has_resumed, self._was_trapped, self._met = True, False, []
        self._hits_to_pass = {
            one.number: one.hit_count + one.ignore_count for one in gdb.breakpoints()
        }
        records: list[bytes] = []
        gdb.events.stop.connect(self._note_stop)
        try:
            with diverted_output(records):
                said = output_of(f"with {QUIET} -- {command}")
        finally:
            gdb.events.stop.disconnect(self._note_stop)
            self._pass_on(records)
        self._said += re.sub(r"(?m)^\[Switching .*\n|^\n", "", said)
        self._stopped = focus()
        self.is_over = self._stopped is None or self._was_signalled
        if self._stopped == self.thread and self._met:
            self.is_over, self._breakpoint = True, self._met[0]

    def return_to_thread(self) -> bool:
        self.is_over = self.is_over or not move_focus(self.thread)
        return not self.is_over

    def run_to(self, targets: dict[int, float], other: str | None = None) -> None:
        """Runs until the thread is at one of the addresses, at that call depth or less.

        `other` is the thread that gdb last stopped for.
        """
        traps = [gdb.Breakpoint(f"*{address:#x}", internal=True) for address in targets]
        other, resumed = other or self.thread, self.thread
        try:
            while self.return_to_thread():
                frame = gdb.newest_frame()
                if frame.pc() in targets and call_depth(frame) <= targets[frame.pc()]:
                    return
                if other != self.thread and self._waits_at_breakpoint():
                    return
                # Only the warp in focus passes its breakpoint, and ours may be waiting for it.
                # Of the waiting warps, cuda-gdb reports the nearest to the focus. So that it
                # comes back to our block, other blocks get only every second turn.
                is_its_turn = block_of(self.thread) in (block_of(other), block_of(resumed))
                resumed = other if is_its_turn else self.thread
                move_focus(resumed)
                self.resume("continue")
                other = self._stopped or self.thread
        finally:
            for trap in traps:
                trap.delete()

    def _waits_at_breakpoint(self) -> bool:
        """It may have got there while gdb reported another thread's stop."""
        for one in users_breakpoints_here():
            with contextlib.suppress(gdb.error):
                if not one.ignore_count and gdb.parse_and_eval(one.condition or "1"):
                    self.is_over, self._breakpoint = True, one.number
                    return True
        return False

    def report(self, function: str | None) -> None:
        """`function` is where the user last saw the thread."""
        gdb.write(self._said)
        if gdb.selected_thread() is not None:
            if focus() != self.thread:
                gdb.write(f"[The focus has left CUDA {self.thread}]\n")
            if self._breakpoint is not None:
                gdb.write(f"Breakpoint {self._breakpoint}, ")
            if self.is_over or gdb.newest_frame().name() != function:
                gdb.write(heading(gdb.newest_frame()))
            gdb.execute("with print frame-info source-line -- frame")
            gdb.execute("display")
        if self._last_stop:
            gdb.flush()
            last = self._last_stop.decode(errors="replace")
            write_record(stop_record(last, self.is_over and self._stopped == focus()).encode())
