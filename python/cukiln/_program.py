"""Finds and runs the cukiln program."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path


def _programs_of_this_package() -> list[Path]:
    """An environment need not be active, and PATH may lead to another version."""
    site = Path(__file__).resolve().parent.parent
    if site.name in ("site-packages", "dist-packages") and len(site.parents) > 2:
        return [site.parents[2] / "bin/cukiln"]
    in_checkout = [site.parent / "build/bin/cukiln"] if site.name == "python" else []
    # The last two are for pip's --target and --editable.
    return [*in_checkout, site / "bin/cukiln", Path(sysconfig.get_path("scripts"), "cukiln")]


def find_program() -> str:
    own = map(str, _programs_of_this_package())
    for candidate in (os.environ.get("CUKILN_PROGRAM"), *own, "cukiln"):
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
