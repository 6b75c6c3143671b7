"""Finds libcukiln and asks it questions. src/library/python_interface.cpp is the other end."""

from __future__ import annotations

import ctypes
import functools
import json
import os
import sys
import weakref
from pathlib import Path
from typing import Any

from cukiln._program import find_program


class KernelError(Exception):
    """Names the cause. For a compile error it holds the compiler's diagnostics."""


def _find_library() -> Path:
    prefix = Path(find_program()).resolve().parent.parent
    for folder in ("libexec/cukiln", "lib*", "lib/*"):
        if found := next(prefix.glob(f"{folder}/libcukiln.so.1"), None):
            return found
    raise FileNotFoundError(f"libcukiln.so.1 is missing from {prefix}/lib: install cukiln again")


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(_find_library()))
    pointer, text = ctypes.c_void_p, ctypes.c_char_p
    library.cukiln_ask.argtypes = [pointer, text, text, text, ctypes.c_size_t]
    library.cukiln_ask.restype = pointer
    library.cukiln_read.argtypes = [pointer, pointer, pointer]
    library.cukiln_read.restype = ctypes.c_bool
    library.cukiln_free.argtypes = [pointer]
    library.cukiln_free.restype = None
    # NVIDIA's wheels put their programs on no PATH.
    folders = (Path(entry, "nvidia/cu13/bin") for entry in sys.path)
    if wheels := next((os.fsencode(path) for path in folders if path.is_dir()), None):
        library.cukiln_free(library.cukiln_ask(None, b"tool_folder", b"0", wheels, len(wheels)))
    return library


class Reply:
    """An answer's bytes, and the C++ object that it may hold."""

    def __init__(
        self, subject: Reply | None, question: str, value: Any = None, data: bytes = b""
    ) -> None:
        library = _library()
        handle = subject._handle if subject else None
        self._handle: int = library.cukiln_ask(
            handle, question.encode(), json.dumps(value).encode(), data, len(data)
        )
        finalizer: Any = weakref.finalize(self, library.cukiln_free, self._handle)
        finalizer.atexit = False  # Another thread may still be using it.
        start, size = ctypes.c_void_p(), ctypes.c_size_t()
        failed = library.cukiln_read(self._handle, ctypes.byref(start), ctypes.byref(size))
        self.data = ctypes.string_at(start, size.value)
        if failed:
            raise KernelError(self.text)

    @property
    def text(self) -> str:
        return self.data.decode(errors="replace")

    @property
    def value(self) -> Any:
        return json.loads(self.data)
