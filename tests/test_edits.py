"""The edits that fool caches, played where snapshots are in use."""

import os
import re
import struct

import pytest

from bench import tools

SMALL = """\
#include <cstdio>
#include "value.h"
template <int N> __device__ __forceinline__ void costly(float* out) { out[1] = N * VALUE; }
"""
HEAVY = """\
#include <cstdio>
#include <tiles.cuh>
#include "value.h"
template <int N> __device__ __forceinline__ void costly(float* out) {
  extern __shared__ tiles::half tile[];
  tiles::gemm<32, 32, 32>(tile, tile + 1024, out + 8);
  out[1] = N * VALUE;
}
"""
SOURCE = """\
#include "costly.cuh"
extern "C" __global__ void k(float* out) {{
  out[0] = {variant};
  costly<3>(out);
}}
int main() {{ printf("%d %d\\n", VALUE, {variant}); }}
"""


def constants(ptx):
    """Those that the edits change, however the compiler spells and orders them."""
    floats = {int(bits, 16) for bits in re.findall(r"0f([0-9A-F]{8})", ptx)}
    return floats | {int(bits) for bits in re.findall(r", (1\d{9});", ptx)}


def edits(lab):
    """Each step changes VALUE to the number that it yields."""
    lab.write("last/value.h", "#define VALUE 101\n")
    yield 101
    os.utime(lab.write("last/value.h", "#define VALUE 102\n"), (1e9, 1e9))
    yield 102
    os.utime(lab.write("last/value.h", "#define VALUE 103\n"), (1e9, 1e9))
    yield 103
    choice = '#if __has_include("probe.h")\n#define VALUE 105\n'
    choice += "#else\n#define VALUE (104 + MORE)\n#endif\n"
    lab.write("absent/value.h", choice)
    yield 104
    lab.write("last/probe.h", "")
    yield 105
    (lab.folder / "last/probe.h").unlink()
    lab.write("flags.txt", "-DMORE=2\n")
    yield 106


@pytest.mark.parametrize(
    "header", [SMALL, pytest.param(HEAVY, marks=pytest.mark.full)], ids=["small", "CuTe"]
)
def test_no_edit_is_missed(lab, header):
    flags = "-arch=sm_80 -Iabsent -Ilast -optf flags.txt -MD -MF a.d"
    if header == HEAVY:
        flags += f" -std=c++17 -I{tools.TILEGEN} -I{tools.CUTLASS}"
    lab.write("costly.cuh", header)
    lab.write("flags.txt", "-DMORE=0\n")
    command = f"{flags} --no-compress a.cu -o program"
    variant = 1000
    for value in edits(lab):
        # The first compile of each round has the same source as the last one before the edit.
        for step in (0, 1, 1):
            variant += step
            lab.write("a.cu", SOURCE.format(variant=variant))
            run = lab.cukiln(command)
            assert lab.run(["./program"]).out == f"{value} {variant}\n"
            embedded = constants(run.files["program"].decode("latin-1"))
            assert {float_bits(3 * value), float_bits(variant)} <= embedded
            assert b"value.h" in run.files["a.d"]
        assert "snapshot" in run.log["reused"], run.notes


def float_bits(value):
    return struct.unpack("<I", struct.pack("<f", value))[0]
