"""cukiln from Python."""

from cukiln._install import install
from cukiln._kernels import (
    Artifacts,
    BytecodeVersion,
    Kernel,
    KernelCompiler,
    Resources,
    Stats,
    backend_compile_count,
    clear_memory,
    default_opt_level,
    dynamic_stride,
    l2_key,
    stats,
    tileiras_fingerprint,
)
from cukiln._library import KernelError
from cukiln._profile import Profile, Row, profile

__all__ = [
    "Artifacts",
    "BytecodeVersion",
    "Kernel",
    "KernelCompiler",
    "KernelError",
    "Profile",
    "Resources",
    "Row",
    "Stats",
    "backend_compile_count",
    "clear_memory",
    "default_opt_level",
    "dynamic_stride",
    "install",
    "l2_key",
    "profile",
    "stats",
    "tileiras_fingerprint",
]
