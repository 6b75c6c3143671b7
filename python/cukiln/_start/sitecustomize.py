"""Runs the _cukiln_start.py beside it, and then the sitecustomize module that it hides."""

import importlib.machinery
import importlib.util
import os
import sys


def run_module(name: str, folders: "list[str]") -> None:
    spec = importlib.machinery.PathFinder.find_spec(name, folders)
    if spec and spec.loader:
        # Under its own name, so that a package can import its parts.
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


def start() -> None:
    here = os.path.dirname(__file__)
    if sys.version_info >= (3, 7):  # noqa: UP036 - The system's own Python may be older.
        run_module("_cukiln_start", [here])
    # The next one may pass the call on too, and must not find this one again.
    place = sys.path.index(here) if here in sys.path else len(sys.path)
    del sys.path[place : place + 1]
    try:
        run_module("sitecustomize", sys.path[place:])
    finally:
        sys.path.insert(place, here)


if __name__ == "sitecustomize":
    start()
