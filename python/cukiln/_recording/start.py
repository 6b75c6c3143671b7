"""Runs at the start of each Python beneath `cukiln profile`, and hooks Triton once it is imported.

Until then it loads nothing of cukiln's.
"""

import contextlib
import importlib
import importlib.machinery
import importlib.util
import os
import sys
import time
from types import ModuleType

HERE = os.path.dirname(__file__)


def hook_imported_triton(began: int) -> None:
    # By its path, since the program may have changed sys.path.
    package = sys.modules["_cukiln_recording"] = ModuleType("_cukiln_recording")
    package.__path__ = [os.path.join(HERE, package.__name__)]
    events = importlib.import_module("_cukiln_recording.events")
    recorder = events.Recorder(os.path.dirname(HERE), os.environ.get("CUKILN_PROFILE_PROGRAM", ""))
    recorder.write(begin=began, name="import triton", kind="phase")
    recorder.write(end=time.monotonic_ns())
    hooks = importlib.import_module("_cukiln_recording.triton_hooks")
    hooks.hook_triton(recorder, contextlib.ExitStack())


class TritonFinder:
    """Finds nothing itself, but learns when the import of triton ends."""

    def __init__(self) -> None:
        self._is_asking_others = False

    def find_spec(self, name: str, *_: object) -> "importlib.machinery.ModuleSpec | None":
        if name != "triton" or self._is_asking_others:
            return None
        self._is_asking_others = True
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self._is_asking_others = False
        if spec is None or not isinstance(spec.loader, importlib.machinery.SourceFileLoader):
            return spec
        execute = spec.loader.exec_module

        def execute_and_hook(module: ModuleType) -> None:
            began = time.monotonic_ns()
            execute(module)
            with contextlib.suppress(ImportError):  # The profile is over.
                hook_imported_triton(began)

        vars(spec.loader)["exec_module"] = execute_and_hook
        return spec


if __name__ == "_cukiln_start":
    sys.meta_path.insert(0, TritonFinder())
