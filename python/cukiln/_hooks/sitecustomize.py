"""Runs at the start of each Python beneath `cukiln run`, and runs the sitecustomize it hides."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys


def start() -> None:
    here = os.path.dirname(__file__)
    importlib.import_module("_cukiln_frameworks").watch_imports()
    # Only what comes later, and never this one again: another may be passing the call on too.
    later = sys.path[sys.path.index(here) + 1 :] if here in sys.path else []
    sys.path[:] = [path for path in sys.path if path != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", later)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    start()
