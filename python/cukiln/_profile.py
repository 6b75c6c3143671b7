"""Profiles the Triton compiles inside a `with` block."""

import contextlib
import importlib
import json
import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cukiln._program import find_program, run_program
from cukiln._recording.events import Recorder
from cukiln._recording.triton_hooks import hook_triton

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Row:
    name: str
    kind: str
    self_seconds: float
    total_seconds: float


class Profile:
    """Filled in when the block ends, also by an exception. `str` gives the terminal summary."""

    def __init__(self) -> None:
        self._json: bytes | None = None

    @property
    def data(self) -> dict[str, Any]:
        """Everything that `cukiln profile --json` writes."""
        return dict(json.loads(self._finished()))

    @property
    def total_seconds(self) -> float:
        return float(self.data["total_seconds"])

    @property
    def unattributed_seconds(self) -> float:
        return float(self.data["unattributed_seconds"])

    @property
    def rows(self) -> list[Row]:
        """Largest self time first."""
        fields = ("name", "kind", "self_seconds", "total_seconds")
        return [Row(*(row[field] for field in fields)) for row in self.data["rows"]]

    def save(
        self,
        json: PathLike | None = None,
        *,
        trace: PathLike | None = None,
        html: PathLike | None = None,
    ) -> None:
        """Writes the profile as JSON, as a Perfetto trace, or as a page."""
        paths = {"json": json, "trace": trace, "html": html}
        self._report(*(f"--{name}={os.path.abspath(path)}" for name, path in paths.items() if path))

    def __str__(self) -> str:
        return self._report()

    def _report(self, *options: str) -> str:
        summary = run_program("profile", *options, "--from", "-", text=self._finished())
        return summary.decode(errors="replace")

    def _finished(self) -> bytes:
        if self._json is None:
            raise RuntimeError("the profile is ready only after its `with` block")
        return self._json


@contextlib.contextmanager
def profile() -> Iterator[Profile]:
    """Profiles every Triton compile that this process makes inside the block, in any thread.

    with cukiln.profile() as p:
        kernel[grid](x)
    print(p)
    """
    importlib.import_module("triton")
    result = Profile()
    with tempfile.TemporaryDirectory(prefix="cukiln-") as folder:
        recorder = Recorder(folder, find_program())
        with contextlib.closing(recorder), contextlib.ExitStack() as undo:
            hook_triton(recorder, undo)
            began = time.monotonic_ns()
            try:
                yield result
            finally:
                result._json = run_program("__gather", folder, str(began), str(time.monotonic_ns()))
