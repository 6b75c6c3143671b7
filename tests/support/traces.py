"""Trace buffers packed by hand, from docs/trace-formats.md."""

import json
import struct
import subprocess

from bench import tools

INCLUDE = tools.ROOT / "include"
KERNELS = tools.ROOT / "tests/kernels"
EXAMPLES = tools.ROOT / "examples/trace"
KINDS = {"span": 0, "asynchronous": 1, "mark": 2, "role": 3}
CAPACITY = 128


def buffer_of(warps):
    """Each warp is (sm, block, index, role, spans), and a span (name, kind, start, end[, value]).

    A cycle is half a nanosecond, each SM's counter has its own start, and warps live for 64 µs.
    """
    tags, slots = {}, b""
    for sm, block, index, role, spans in warps:
        zero = (sm + 1) * 0x7FFFF000
        counts, words = {}, []
        for name, kind, *times in [*spans, *([(role, "role")] if role else [])]:
            tag = tags.setdefault(
                name, len(tags) + 1 << 24 | 8 | (len(times) > 2) * 4 | KINDS[kind]
            )
            site = tag >> 24
            counts[site] = (tag, counts.get(site, (0, 0))[1] + 1, 0)
            if times:
                start, end = ((zero + 2 * time) % 2**32 >> 3 for time in times[:2])
                words += [site % 8 << 29 | start, site // 8 << 29 | end]
            for value in times[2:]:
                words += [(7 << 29 | value) % 2**32, 7 << 29 | end % 2**24 << 3 | value >> 29]
        slots += struct.pack("<4Q", 10**9, zero, 10**9 + 64000, zero + 128000)
        slots += struct.pack("<2Q8I", 1, block, 4, 0x10001, index << 16 | 64, sm, 1, 0, 0, 0)
        slots += struct.pack("<Q4I", len(words) // 2, sm, 0, 0, 0)
        slots += b"".join(struct.pack("<3I", *counts.get(site, (0, 0, 0))) for site in range(64))
        slots += bytes(8) + struct.pack(f"<{len(words)}I", *words).ljust(8 * CAPACITY + 16, b"\0")
    names = bytes(128) + b"".join(
        struct.pack("<I124s", tag, name.encode()) for name, tag in tags.items()
    )
    header = struct.pack("<4s5I3Q", b"CKTB", 1, len(warps), CAPACITY, 0, 0, 32816, len(warps), 0)
    return header + names.ljust(32768, b"\0") + slots


def pipeline(slower=0):
    """Two blocks. Copies overlap each other, and the second block computes for twice as long."""
    warps = []
    for block in (0, 1):
        copies = [
            ("copy", "asynchronous", 1000 * i, 1000 * i + 1500, 2**32 - 1 - i) for i in range(10)
        ]
        steps = [
            ("</script>step", "span", 1000 * i, 1000 * i + 200 * (block + 1) + slower)
            for i in range(5, 15)
        ]
        whole = [("whole", "span", 0, 20000), ("done", "mark", 20000, 20000)]
        warps += [
            (block, block, 0, "producer", copies),
            (block, block, 1, "consumer", whole + steps),
        ]
    return buffer_of(warps)


def build_for_hopper(source, program):
    command = [tools.default_nvcc(), "-std=c++17", "-gencode=arch=compute_90a,code=sm_90a"]
    subprocess.run([*command, f"-I{INCLUDE}", source, "-o", program], check=True)
    return program


def summary_of(lab, arguments):
    run = lab.command(f"trace {arguments} --json -")
    assert run.status == 0, run.err
    summary = json.loads(run.out)
    return summary, {region["name"]: region for region in summary["regions"]}
