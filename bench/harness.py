"""Runs compiles and measures them: wall time, memory, and CPU time spent in the background."""

import contextlib
import json
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import tools


def _read(path: str) -> str:
    try:
        return Path(path).read_text()
    except OSError:
        return ""


def _stat_fields(process: int) -> list[str]:
    """The fields of /proc/PID/stat that follow the command's name."""
    return _read(f"/proc/{process}/stat").rpartition(")")[2].split()


def proportional_memory(process: int) -> int:
    """PSS: a page that a snapshot shares with its child counts once in their sum."""
    lines = _read(f"/proc/{process}/smaps_rollup").splitlines()
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("Pss:"))


@dataclass
class Timed:
    seconds: float
    log: dict[str, Any]


class Bench:
    """A folder and an empty store. Closing it ends its snapshots."""

    def __init__(self, nvcc: Path) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="bench-")
        self.folder = Path(self._temporary.name)
        self.nvcc = nvcc
        self.environment = {
            **tools.clean_environment(nvcc),
            "PWD": str(self.folder),
            "CUKILN_DIR": str(self.folder / "store"),
            "CUKILN_LOG": str(self.folder / "log"),
            "CCACHE_DIR": str(self.folder / "ccache"),
            "SCCACHE_DIR": str(self.folder / "sccache"),
            "SCCACHE_SERVER_UDS": str(self.folder / "sccache.socket"),
            "SCCACHE_IDLE_TIMEOUT": "60",
        }

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        self._temporary.cleanup()

    def stop(self) -> None:
        self.run([tools.CUKILN, "stop"])
        if (self.folder / "sccache.socket").exists():
            with contextlib.suppress(RuntimeError):
                self.run([tools.PEERS / "sccache", "--stop-server"])

    def write(self, text: str) -> Path:
        """Under a random name in a random folder, as frameworks write their kernels."""
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        source = folder / f"{folder.name}.cu"
        source.write_text(text)
        return source

    def run(self, command: Sequence[str | Path], text: str = "") -> float:
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, input=text.encode(), capture_output=True
        )
        seconds = time.perf_counter() - start
        if done.returncode:
            raise RuntimeError(
                f"{list(map(str, command))} failed:\n{(done.stdout + done.stderr).decode()}"
            )
        return seconds

    def plain(self, arguments: Sequence[str]) -> float:
        if self.snapshots():
            raise RuntimeError("a baseline must be taken with no cukiln process alive")
        return self.run([self.nvcc, *arguments])

    def cukiln(self, arguments: Sequence[str]) -> Timed:
        seconds = self.run([tools.CUKILN, self.nvcc, *arguments])
        return Timed(seconds, json.loads((self.folder / "log").read_text().splitlines()[-1]))

    def snapshots(self) -> list[int]:
        stats = subprocess.check_output([tools.CUKILN, "stats", "--json"], env=self.environment)
        return [snapshot["pid"] for snapshot in json.loads(stats)["snapshots"]]

    def resident_memory(self) -> int:
        return sum(map(proportional_memory, self.snapshots()))

    def processes(self) -> list[int]:
        """Everything that was started with this store's environment, however it was detached."""
        mark = f"CUKILN_DIR={self.folder}".encode()
        found = []
        for name in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if mark in Path(f"/proc/{name}/environ").read_bytes():
                    found.append(int(name))
        return found

    def background_cpu(self, seconds: float = 2) -> float:
        """CPU time that this store's processes use in the `seconds` after the last compile."""

        def ticks() -> dict[int, int]:
            return {p: sum(map(int, _stat_fields(p)[11:13])) for p in self.processes()}

        before = ticks()
        time.sleep(seconds)
        used = sum(now - before.get(process, 0) for process, now in ticks().items())
        return used / os.sysconf("SC_CLK_TCK")

    @contextlib.contextmanager
    def watch_memory(self, interval: float = 0.1) -> Iterator[list[int]]:
        """Collects samples of the memory of all its processes together. This slows a compile."""
        samples = [0]
        done = threading.Event()

        def sample() -> None:
            while not done.wait(interval):
                samples.append(sum(map(proportional_memory, self.processes())))

        thread = threading.Thread(target=sample)
        thread.start()
        try:
            yield samples
        finally:
            done.set()
            thread.join()
