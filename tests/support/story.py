"""Plays a story of edits and compiles twice in one folder: with plain nvcc, which records what each
compile should give, then through cukiln from an empty store. There each compile runs twice, so both
the run that fills the store and the run that is served from it are checked.
"""

from __future__ import annotations

import contextlib
import os
import shlex
import shutil
import signal
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from bench import tools
from support.meaning import (
    cubin_meaning,
    defines_main,
    depfile_meaning,
    device_meaning,
    elf_sections,
    fatbin_meaning,
    ptx_meaning,
    text_lines,
)

TIMEOUT_S = 120.0
# A file written in this tick of the clock is not trusted. Waiting after an edit lets the cache take
# its fastest path, which is the one that could serve a stale result.
SETTLE_S = 0.02

# Everything observable about one compile: aspect ("exit status", "file a.o", ...) -> lines.
Outcome = dict[str, list[str]]


class Failure(Exception):
    """The launcher differs from plain nvcc, or the case could not be played."""


def first_difference(expected: Outcome, actual: Outcome) -> str | None:
    for aspect in {**expected, **actual}:
        if aspect not in actual:
            return f"{aspect} is missing"
        if aspect not in expected:
            return f"{aspect} is unexpected"
        if expected[aspect] != actual[aspect]:
            wanted = next((line for line in expected[aspect] if line not in actual[aspect]), None)
            got = next((line for line in actual[aspect] if line not in expected[aspect]), None)
            if wanted is None and got is None:
                return f"{aspect}: the same lines in another order or number"
            return f"{aspect}: nvcc gives {wanted!r:.120}, the launcher gives {got!r:.120}"
    return None


def kill(process: subprocess.Popen[bytes]) -> None:
    """Kills a compile made by Project.start, together with the tools it is running."""
    if process.returncode is None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.communicate(timeout=5)  # A detached child may keep the pipes open.


def finish(process: subprocess.Popen[bytes]) -> tuple[bytes, bytes]:
    try:
        return process.communicate(timeout=TIMEOUT_S)
    except subprocess.TimeoutExpired:
        raise Failure(f"a compile was still running after {TIMEOUT_S:.0f} s") from None


def story_environment(root: Path) -> dict[str, str]:
    env = tools.clean_environment(tools.default_nvcc())
    env.update(
        CUKILN_DIR=str(root / "store" / "cukiln"),
        CUKILN_LOG=str(root / "log"),
        TMPDIR=str(root / "scratch"),
        LC_ALL="C",
        TZ="UTC",
    )
    return env


class Project:
    """The folder and environment in which a case is played once.

    With no launcher, outcomes are appended to `record`. With one, they are checked against it.
    """

    def __init__(self, root: Path, launcher: Sequence[str], record: list[Outcome]) -> None:
        self.folder = root / "project"
        self.store = root / "store"
        self.env = story_environment(root)
        self._scratch = root / "scratch"
        self._launcher = list(launcher)
        self._record = record
        self._step = 0
        self._settled_at = 0.0
        self._started: list[subprocess.Popen[bytes]] = []
        self.folder.mkdir()
        self.store.mkdir(exist_ok=True)
        self._scratch.mkdir(exist_ok=True)

    def close(self) -> None:
        for process in self._started:
            kill(process)
        if self._launcher:
            # Resident processes would go on writing to the store while it is removed.
            subprocess.run(
                [*self._launcher, "stop"], env=self.env, capture_output=True, check=False
            )
        shutil.rmtree(self.folder)

    def write(self, name: str, text: str) -> Path:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        self._settled_at = time.monotonic() + SETTLE_S
        return path

    def mkdir(self, name: str) -> None:
        (self.folder / name).mkdir(parents=True)

    def remove(self, name: str) -> None:
        (self.folder / name).unlink()

    def prepare(self, command: str) -> None:
        """Runs a tool that makes an input, without the launcher."""
        status, *output = self._execute(shlex.split(command))
        if status != "exits 0":
            raise Failure(f"broken case: `{command}` {status}: {output}")
        self._settled_at = time.monotonic() + SETTLE_S

    def start(self, arguments: str, cwd: str = ".") -> subprocess.Popen[bytes]:
        """Starts `nvcc ARGUMENTS` without checking it. End it with finish() or kill()."""
        if self._launcher:
            time.sleep(max(0.0, self._settled_at - time.monotonic()))
        process = subprocess.Popen(
            [*self._launcher, "nvcc", *shlex.split(arguments)],
            cwd=self.folder / cwd,
            env={**self.env, "PWD": str(self.folder / cwd)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self._started.append(process)
        return process

    def compile(self, *commands: str, fails: bool = False, cwd: str = ".") -> None:
        """One checked step: runs `nvcc COMMAND` for all the commands at the same time."""
        self._step += 1
        if not self._launcher:
            self._remember(self._observe(commands, cwd)[0], fails)
            return
        written: list[Path] = []
        for attempt in ("first run", "repeat"):
            for path in written:
                path.unlink()
            outcome, written = self._observe(commands, cwd)
            difference = first_difference(self._record[self._step - 1], outcome)
            if difference:
                raise Failure(f"step {self._step}, {attempt}: {difference}")

    def _remember(self, outcome: Outcome, fails: bool) -> None:
        """Records a result of plain nvcc, refusing steps that could not expose a fault."""
        broken = f"broken case: step {self._step} with plain nvcc"
        if any((status != "0") != fails for status in outcome["exit status"]):
            raise Failure(f"{broken} exits {outcome['exit status']}: {outcome['diagnostics']}")
        for aspect, lines in outcome.items():
            if lines and lines[0].startswith("unusable"):
                raise Failure(f"{broken}: {aspect} is {lines[0]}")
        if self._record and self._record[-1] == outcome:
            raise Failure(f"{broken} gives the same result as the step before")
        self._record.append(outcome)

    def _observe(self, commands: Sequence[str], cwd: str) -> tuple[Outcome, list[Path]]:
        before = self._file_stamps()
        began = int(time.time())
        outcome: Outcome = {"exit status": [], "standard output": [], "diagnostics": []}
        own_prefix = tuple(f"{Path(word).name}:" for word in self._launcher[:1])
        for process in [self.start(command, cwd) for command in commands]:
            stdout, stderr = finish(process)
            diagnostics = {line for line in text_lines(stderr) if not line.startswith(own_prefix)}
            outcome["exit status"].append(str(process.returncode))
            outcome["standard output"] += text_lines(stdout)
            outcome["diagnostics"] += sorted(diagnostics)
        written = sorted(p for p, stamp in self._file_stamps().items() if before.get(p) != stamp)
        for path in written:
            try:
                meaning = self._file_meaning(path, began)
            except (OSError, ValueError, LookupError, struct.error) as error:
                meaning = [f"unusable ({error})"]
            outcome[f"file {path.relative_to(self.folder)}"] = meaning
        return outcome, written

    def _file_stamps(self) -> dict[Path, tuple[int, int, int]]:
        stats = {path: path.stat() for path in self.folder.rglob("*") if path.is_file()}
        return {path: (s.st_ino, s.st_size, s.st_mtime_ns) for path, s in stats.items()}

    def _file_meaning(self, path: Path, began: int) -> list[str]:
        data = path.read_bytes()
        readers = {
            ".ptx": ptx_meaning,
            ".cubin": cubin_meaning,
            ".fatbin": fatbin_meaning,
            ".d": depfile_meaning,
        }
        if path.suffix in readers:
            return readers[path.suffix](data)
        if path.suffix not in (".o", ".so", ".exe"):
            return ["present" if data else "empty"]
        sections = elf_sections(data)
        return self._host_behaviour(path, sections, began) + device_meaning(sections)

    def _host_behaviour(self, path: Path, sections: dict[str, bytes], began: int) -> list[str]:
        """Runs a program, an object that has main(), or a shared library's value()."""
        if path.suffix == ".so":
            script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).value())"
            return self._execute([sys.executable, "-c", script, str(path)])
        if path.suffix == ".o":
            if not defines_main(sections):
                return []
            program = self._scratch / "linked.exe"
            link = self._execute(["nvcc", "--no-device-link", str(path), "-o", str(program)])
            if link[0] != "exits 0":
                raise ValueError(f"does not link: {link[1:3]}")
            path = program
        return self._execute([str(path), str(began)])  # argv[1] is when the compile began.

    def _execute(self, command: Sequence[str]) -> list[str]:
        done = subprocess.run(
            command,
            cwd=self.folder,
            env=story_environment(self.folder.parent),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=TIMEOUT_S,
            check=False,
        )
        return [f"exits {done.returncode}", *(f"prints {line}" for line in text_lines(done.stdout))]


def play(story: Callable[[Project], None], root: Path) -> None:
    record: list[Outcome] = []
    for launcher in ([], [str(tools.CUKILN)]):
        with contextlib.closing(Project(root, launcher, record)) as project:
            story(project)
