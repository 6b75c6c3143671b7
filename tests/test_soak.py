"""Many mixed compiles on two machines, while clients, snapshots and the server are killed.

CUKILN_SOAK_COMPILES sets their number.
"""

import collections
import contextlib
import os
import random
import signal
import struct
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest
from support.lab import without_run_noise

from bench import tools
from bench.harness import proportional_memory

COMPILES = int(os.environ.get("CUKILN_SOAK_COMPILES", "1000"))
AT_ONCE = 16
MEMORY_LIMIT = 400 << 20
HEADERS = 4
WAVES = 10
FORMS = {
    "ptx": ["-ptx", "-lineinfo"],
    "cubin": ["-cubin", "-lineinfo"],
    "o": ["-c", "-lineinfo", "--no-compress"],
    "program": [],
}


@dataclass(frozen=True)
class Kernel:
    number: int

    @property
    def form(self):
        return ("ptx", "cubin", "ptx", "o", "cubin", "program", "ptx")[self.number % 7]

    @property
    def header(self):
        return self.number % HEADERS

    @property
    def calls_template(self):
        return self.number % 3 == 0

    @property
    def has_error(self):
        return self.number % 29 == 11

    @property
    def value(self):
        """Half comes from the header, and half from the source."""
        return 0x5A000000 + (self.header << 16) + self.number

    def source(self):
        store = (
            f"store<BASE>(p, {self.number});"
            if self.calls_template
            else f"*p = BASE + {self.number};"
        )
        return (
            f'#include "common.cuh"\n#include "lib{self.header}.cuh"\n'
            f"__global__ void k(int* p) {{ {store} }}\n"
            f'int main() {{ printf("%d", BASE + {self.number}); }}\n' + "oops;\n" * self.has_error
        )

    def arguments(self, lab, output):
        source = lab.folder / f"k{self.number}.cu"
        return ["-arch=sm_80", *FORMS[self.form], source, "-o", output]


COMMON = """\
#include <cstdio>
template <int N> __device__ __forceinline__ void store(int* p, int n) { *p = N + n; }
"""


def header(index):
    """Half have a kernel, which their files share."""
    kernel = "__global__ void of_header(int* p) { *p = -BASE; }\n" * (index % 2)
    return f"constexpr int BASE = {0x5A000000 + (index << 16)};\n{kernel}"


class Soak:
    def __init__(self, team, server):
        self.team, self.server = team, server
        self.clients, self.kills = set(), collections.Counter()
        self.done, self.peak_memory = threading.Event(), 0

    def check(self, lab, kernel, output):
        data = output.read_bytes()
        assert (
            f", {kernel.value};".encode()
            if kernel.form == "ptx"
            else struct.pack("<I", kernel.value)
        ) in data
        if kernel.form == "program":
            assert lab.start([output]).communicate()[0] == str(kernel.value).encode()
        else:
            assert [str(other.folder).encode() in data for other in self.team.labs] == [
                other is lab for other in self.team.labs
            ]

    def compile(self, index, lab, kernel):
        """Until a run is not killed."""
        output = lab.folder / f"{index}.{kernel.form}"
        while True:
            process = lab.start([tools.CUKILN, "nvcc", *kernel.arguments(lab, output)])
            self.clients.add(process)
            out, err = process.communicate(timeout=900)
            self.clients.discard(process)
            if process.returncode != -signal.SIGKILL:
                break
            self.kills["client"] += 1
        if kernel.has_error:
            assert (process.returncode > 0, output.exists()) == (True, False)
            assert f"{lab.folder}/k{kernel.number}.cu(5): error".encode() in err
            return
        assert (process.returncode, out, err) == (0, b"", b"")
        self.check(lab, kernel, output)
        if index % 25 == 0:
            reference = output.with_stem(f"{index}-nvcc")
            lab.start([lab.compiler, *kernel.arguments(lab, reference)]).communicate()
            assert without_run_noise(output.read_bytes()) == without_run_noise(
                reference.read_bytes()
            )
        output.unlink()

    def kill_at_random(self):
        chance = random.Random(2)
        while not self.done.wait(chance.uniform(0.1, 1.5)):
            victim = chance.choice(
                ["client", "client", "cukiln-snapshot", "cukiln-compile", "cukiln-remote", "server"]
            )
            if victim == "server":
                self.server.kill()
                self.done.wait(chance.uniform(0, 0.5))
                self.server.start()
                self.kills[victim] += 1
            elif victim == "client":
                for process in chance.sample(clients := list(self.clients), min(1, len(clients))):
                    process.kill()
            else:
                found = [
                    pid
                    for pid, name in chance.choice(self.team.labs).processes().items()
                    if name == victim
                ]
                with contextlib.suppress(IndexError, ProcessLookupError):
                    os.kill(chance.choice(found), signal.SIGKILL)
                    self.kills[victim] += 1

    def watch_memory(self):
        while not self.done.wait(0.5):
            for lab in self.team.labs:
                snapshots = [
                    pid for pid, name in lab.processes().items() if name == "cukiln-snapshot"
                ]
                self.peak_memory = max(self.peak_memory, sum(map(proportional_memory, snapshots)))


@pytest.mark.full
def test_every_result_is_right_and_memory_stays_within_its_limit(team):
    soak = Soak(team, team.serve())
    team.set(
        CUKILN_SNAPSHOT_MEMORY=str(MEMORY_LIMIT),
        CUKILN_MAX_SIZE="48M",
        CUKILN_TEMPLATE_SECONDS="0",
        CUKILN_REMOTE_TIMEOUT="5",
        CUKILN_REMOTE_PAUSE="1",
    )
    kernels = [Kernel(number) for number in range(max(COMPILES // 4, 1))]
    team.write("common.cuh", COMMON)
    for index in range(HEADERS):
        team.write(f"lib{index}.cuh", header(index))
    for kernel in kernels:
        team.write(f"k{kernel.number}.cu", kernel.source())
    chance = random.Random(1)
    work = [(index, chance.choice(team.labs), chance.choice(kernels)) for index in range(COMPILES)]

    with ThreadPoolExecutor(2) as background, ThreadPoolExecutor(AT_ONCE) as pool:
        helpers = [background.submit(job) for job in (soak.kill_at_random, soak.watch_memory)]
        try:
            for wave in range(WAVES):
                list(pool.map(lambda job: soak.compile(*job), work[wave::WAVES]))
                for lab in team.labs:
                    lab.finish_idle_work()
                # Under other text, the same code is found by what the preprocessor makes of it.
                for kernel in chance.sample(kernels, len(kernels) // WAVES):
                    team.write(f"k{kernel.number}.cu", f"{kernel.source()}// Wave {wave}.\n")
        finally:
            soak.done.set()
        for helper in helpers:
            helper.result()

    log = [line for lab in team.labs for line in lab.log()]
    outcomes = collections.Counter(line["outcome"] + " (remote)" * line["remote"] for line in log)
    evicted = sum(lab.stats()["evicted"] for lab in team.labs)
    reused = collections.Counter(kind for line in log for kind in line["reused"])
    print(f"{dict(outcomes)}; reused {dict(reused)}")
    print(f"killed {dict(soak.kills)}; {evicted} evicted")
    print(f"one store's snapshots held at most {soak.peak_memory >> 20} MiB")
    assert 0 < soak.peak_memory <= MEMORY_LIMIT
    if COMPILES >= 200:
        assert all(soak.kills[victim] for victim in ("client", "cukiln-snapshot", "server"))
        assert outcomes["hit (remote)"]
        assert set(reused) == {"stage", "snapshot", "template", "kernel"}
