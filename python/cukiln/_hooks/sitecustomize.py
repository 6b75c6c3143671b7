"""Runs at the start of each Python beneath `cukiln run`, and runs the sitecustomize it hides."""

import importlib
import importlib.machinery
import importlib.util
import os
import sys


def start() -> None:
    here = os.path.dirname(__file__)
    if sys.version_info >= (3, 7):  # noqa: UP036 - The system's own Python may be older.
        importlib.import_module("_cukiln_frameworks").watch_imports()
    # The next one may pass the call on too, and must not find this one again.
    place = sys.path.index(here) if here in sys.path else len(sys.path)
    del sys.path[place : place + 1]
    try:
        spec = importlib.machinery.PathFinder.find_spec("sitecustomize", sys.path[place:])
        if spec and spec.loader:
            # Under its own name, so that a package can import its parts.
            sys.modules["sitecustomize"] = module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
    finally:
        sys.path.insert(place, here)


if __name__ == "sitecustomize":
    start()
