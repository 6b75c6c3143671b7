"""A folder, a store, and the means to run nvcc and cukiln there."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from bench import tools
from support.meaning import ELF_MAGIC, elf_sections

HAS_GPU = (
    shutil.which("nvidia-smi")
    and subprocess.run(["nvidia-smi", "-L"], capture_output=True, check=False).stdout
)
NEEDS_GPU = [pytest.mark.gpu, pytest.mark.skipif(not HAS_GPU, reason="there is no NVIDIA GPU")]


@dataclass
class Run:
    status: int
    out: str
    err: str
    files: dict[str, bytes]  # Those that the run wrote.
    log: dict = field(default_factory=dict)

    @property
    def notes(self):
        return "\n".join(self.log["notes"])


def without_run_noise(data):
    """Takes out what differs between two runs of plain nvcc: its process id, and what hashes it."""
    data = re.sub(rb"tmpxft_[0-9a-f]{8}_", b"tmpxft_00000000_", data)
    if data.startswith(ELF_MAGIC) and (build_id := elf_sections(data).get(".note.gnu.build-id")):
        data = data.replace(build_id, b"")
    return data


def messages(text):
    text = re.sub(r"[^\s\"'=]*/(tmpxft_)[0-9a-f]{8}_", r"\1", text)
    return re.sub(r"tmpxft_[0-9a-f]{8}_0{8}|tmpxft_0{8}|Compile time = \S+", "", text)


def wait_until(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)
    return result


def command_line(process):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{process}/cmdline").read_bytes().split(b"\0")
    return []


class Lab:
    def __init__(self, root, nvcc):
        self.root, self.compiler = root, nvcc
        self.folder, self.store, self.scratch = root / "project", root / "store", root / "tmp"
        self.folder.mkdir()
        self.scratch.mkdir()
        self.env = {
            **tools.clean_environment(nvcc),
            "CUKILN_DIR": str(self.store),
            "CUKILN_LOG": str(root / "log"),
            "TMPDIR": str(self.scratch),
        }

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def script(self, name, body):
        path = self.write(name, f"#!/bin/sh\n{body}\n")
        path.chmod(0o755)
        return path

    def start(self, command, cwd=".", env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        return subprocess.Popen(
            [str(word) for word in command],
            cwd=self.folder / cwd,
            env={**self.env, **(env or {})},
            stdin=subprocess.DEVNULL,
            **options,
        )

    def run(self, command, **options):
        before, logged = self._stamps(), len(self.log())
        process = self.start(command, **options)
        out, err = (text.decode(errors="replace") for text in process.communicate(timeout=900))
        written = [path for path, stamp in self._stamps().items() if before.get(path) != stamp]
        files = {str(path.relative_to(self.folder)): path.read_bytes() for path in written}
        return Run(process.returncode, out, err, files, [{}, *self.log()[logged:]][-1])

    def nvcc(self, arguments, **options):
        return self.run([self.compiler, *shlex.split(arguments)], **options)

    def cukiln(self, arguments, **options):
        return self.command(f"nvcc {arguments}", **options)

    def command(self, arguments, **options):
        return self.run([tools.CUKILN, *shlex.split(arguments)], **options)

    def both(self, arguments, **options):
        """Runs plain nvcc, removes what it wrote, and runs cukiln."""
        theirs = self.nvcc(arguments, **options)
        for name in theirs.files:
            (self.folder / name).unlink()
        ours = self.cukiln(arguments, **options)
        assert (ours.status, ours.out) == (theirs.status, theirs.out), ours.err
        assert messages(ours.err) == messages(theirs.err)
        assert sorted(ours.files) == sorted(theirs.files)
        return theirs, ours

    def same_bytes(self, arguments, status=0, **options):
        theirs, ours = self.both(arguments, **options)
        assert theirs.status == status, theirs.err
        for name, content in theirs.files.items():
            equal = without_run_noise(ours.files[name]) == without_run_noise(content)
            assert equal, f"{name} differs from nvcc's; {ours.log}"
        return ours

    def log(self):
        path = self.root / "log"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def stats(self):
        return json.loads(self.command("stats --json").out)

    def processes(self):
        """The names, by id, of all that were started from here and still run."""
        mark = f"CUKILN_DIR={self.root}/".encode()
        found = {}
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if mark in Path(f"/proc/{name}/environ").read_bytes():
                    found[int(name)] = Path(f"/proc/{name}/comm").read_text().strip()
        return found

    def finish_idle_work(self):
        """Waits for what later compiles gain from, such as a precompiled header."""
        wait_until(lambda: not self.idle_workers(), seconds=600)

    def idle_workers(self):
        return [pid for pid in self.processes() if b"--idle" in command_line(pid)]

    def close(self):
        self.command("stop")
        wait_until(lambda: not self.processes())
        wait_until(lambda: not list(self.scratch.glob("cukiln*")))
        assert not list(self.root.rglob(".cukiln-*"))

    def _stamps(self):
        stats = {path: path.stat() for path in self.folder.rglob("*") if path.is_file()}
        return {path: (s.st_ino, s.st_size, s.st_mtime_ns) for path, s in stats.items()}
