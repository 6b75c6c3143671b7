"""Finds and runs the cukiln program."""

import os
import shutil
import subprocess
from pathlib import Path


def find_program() -> str:
    in_checkout = Path(__file__).resolve().parents[2] / "build/bin/cukiln"
    for candidate in (os.environ.get("CUKILN_PROGRAM"), str(in_checkout), "cukiln"):
        if candidate and (found := shutil.which(candidate)):
            return found
    raise FileNotFoundError("the cukiln program is missing: put it on PATH, or set CUKILN_PROGRAM")


def run_program(*arguments: str, text: bytes = b"") -> bytes:
    done = subprocess.run(
        [find_program(), *arguments], input=text, capture_output=True, check=False
    )
    if done.returncode != 0:
        raise RuntimeError(done.stderr.decode(errors="replace").strip())
    return done.stdout
