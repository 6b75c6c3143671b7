"""The kernels that are measured, and the commands that build them."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import tools

TILE_SHAPES = ("128x128x32", "64x128x64", "128x64x32", "64x64x64")
TILEGEN_INCLUDES = (tools.TILEGEN, tools.CUTLASS)

# A source and its include folders become nvcc's arguments.
Form = Callable[[Path, Sequence[Path]], list[str]]


def _common(source: Path, includes: Sequence[Path], suffix: str) -> list[str]:
    output = source.with_suffix(suffix)
    return [*(f"-I{folder}" for folder in includes), str(source), "-o", str(output)]


def shared_library(source: Path, includes: Sequence[Path], arch: int = 89) -> list[str]:
    """The command from TileLang's report of slow compiles."""
    return [
        *("-std=c++17", "-w", "-Xcudafe", "--diag_suppress=177", "--compiler-options", "-fPIC"),
        *("-lineinfo", "--shared", "-lcuda", "-gencode", f"arch=compute_{arch},code=sm_{arch}"),
        "-diag-suppress=20013",
        *_common(source, includes, ".so"),
    ]


def sm_90a_object(source: Path, includes: Sequence[Path]) -> list[str]:
    return ["-std=c++17", "-c", "-arch=sm_90a", *_common(source, includes, ".o")]


def sm_89_object(source: Path, includes: Sequence[Path]) -> list[str]:
    """The report's command with -c, which is all that ccache and sccache can cache."""
    arguments = shared_library(source, includes)
    return ["-c", *(a for a in arguments[:-1] if a not in ("--shared", "-lcuda")), f"{source}.o"]


def fast_math_cubin(source: Path, includes: Sequence[Path]) -> list[str]:
    flags = ["-std=c++17", "--cubin", "--use_fast_math", "-O3", "-lineinfo", "-arch=sm_90"]
    return [*flags, *_common(source, includes, ".cubin")]


def tilelang_cubin(source: Path, includes: Sequence[Path]) -> list[str]:
    """What today's TileLang runs."""
    flags = ["-std=c++20", "--cubin", "-O3", "-lineinfo", "-arch=sm_89"]
    return [*flags, *_common(source, includes, ".cubin")]


def tilegen(variant: int, tile: str = TILE_SHAPES[0], plain: bool = False) -> str:
    """Each variant is a different kernel."""
    arguments = ["--size", size_of(variant), "--tile", tile, "--epilogue", epilogue_of(variant)]
    arguments += ["--stages", str(2 + variant % 2), *(["--plain"] if plain else [])]
    return subprocess.check_output(
        [sys.executable, tools.TILEGEN / "generate.py", *arguments], text=True
    )


def size_of(variant: int) -> str:
    return f"{2048 + 128 * variant}x2048x{1024 + 64 * variant}"


def epilogue_of(variant: int) -> str:
    return ("none", "relu", "double")[variant % 3]


def hand_written(variant: int, plain: bool = False) -> str:
    m, n, k = size_of(variant).split("x")
    text = (tools.TILEGEN / "hand_written.cu").read_text()
    text = text.replace("M = 2048, N = 2048, K = 1024", f"M = {m}, N = {n}, K = {k}")
    return text.replace("tiles::gemm_into<", "tiles::gemm_plain_into<") if plain else text


def tilelang_environment(release: str, nvcc: Path, folder: Path) -> dict[str, str]:
    """For running tools.TILELANG_PYTHON with the "current" release or the "2025" one."""
    variables = {**tools.clean_environment(nvcc), "TILELANG_DISABLE_CACHE": "1"}
    variables["TILELANG_CACHE_DIR"] = str(folder / "tilelang-cache")
    if release == "2025":
        variables["PYTHONPATH"] = str(tools.TILELANG_2025)
        # It links the driver. With no GPU, the toolkit's stub lets it load.
        stub = next(tools.TOOLKITS["12.8"].parent.parent.glob("targets/*/lib/stubs/libcuda.so"))
        (folder / "driver").mkdir(exist_ok=True)
        (folder / "driver/libcuda.so.1").write_bytes(stub.read_bytes())
        variables["LD_LIBRARY_PATH"] = str(folder / "driver")
    return variables


@dataclass
class TileLangKernels:
    sources: list[str]
    includes: tuple[Path, Path]


def tilelang_kernels(release: str, count: int, folder: Path) -> TileLangKernels:
    """Real TileLang output. cukiln only shortens the wait for it, in a store of its own."""
    variables = tilelang_environment(release, tools.default_nvcc(), folder)
    variables["CUKILN_DIR"] = str(folder / "generator-store")
    sizes = [str(1024 + 128 * i) for i in range(count)]
    script = tools.ROOT / "bench/tilelang_gemm.py"
    command = [tools.CUKILN, "run", "--", tools.TILELANG_PYTHON, script, "sm_89", folder, *sizes]
    subprocess.run(list(map(str, command)), env=variables, check=True, capture_output=True)
    subprocess.run([tools.CUKILN, "clear"], env=variables, check=True, capture_output=True)
    package = (
        tools.TILELANG_2025 / "tilelang"
        if release == "2025"
        else next(tools.TOOLS.glob("tilelang/lib/*/site-packages/tilelang"))
    )
    sources = [(folder / f"gemm_{size}.cu").read_text() for size in sizes]
    return TileLangKernels(sources, (package / "src", package / "3rdparty/cutlass/include"))
