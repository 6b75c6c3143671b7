"""Trouble ends in a right result or in nvcc's own error. Closing a lab checks for strays."""

import os
import random
import resource
import signal
import subprocess
import time

import pytest
from support.lab import command_line, wait_until, without_run_noise
from support.sources import LIBRARY, kernel

from bench import tools

COMMAND = "-arch=sm_80 -c a.cu"
# Keeps a front end busy for a few seconds.
SLOW = """\
constexpr int spin(int n) { for (int i = 0; i < 9000; ++i) n = (n * 31 + i) % 65521; return n; }
template <int N> struct Slow { static constexpr int value = spin(N) + Slow<N - 1>::value; };
template <int N> requires (N % 100 == 0) struct Slow<N> { static constexpr int value = 0; };
int slow[] = {Slow<99>::value, Slow<199>::value, Slow<299>::value, Slow<399>::value};
"""


@pytest.fixture
def warm(lab):
    lab.write("lib.cuh", LIBRARY)
    for value in (1, 2):
        lab.write("a.cu", kernel(value))
        lab.cukiln(COMMAND)
    (lab.folder / "a.o").unlink()
    lab.write("a.cu", kernel(3))
    return lab


@pytest.fixture
def small_disk(lab):
    """Mounts a file system of the given size and options."""
    mounted = []

    def mount(path, options):
        path.mkdir(exist_ok=True)
        if subprocess.run(
            ["mount", "-t", "tmpfs", "-o", options, "tmpfs", path], check=False
        ).returncode:
            pytest.skip("mounting a file system needs root")
        mounted.append(path)

    yield mount
    lab.command("stop")
    for path in mounted:
        subprocess.run(["umount", "--lazy", path], check=True)


@pytest.mark.sampled
@pytest.mark.parametrize("options", ["size=4k", "size=300k", "ro"])
def test_a_full_or_read_only_store(lab, small_disk, options):
    small_disk(lab.store, options)
    lab.write("lib.cuh", LIBRARY)
    for value in (1, 2, 3):
        lab.write("a.cu", kernel(value))
        run = lab.same_bytes(COMMAND)
    assert run.log["outcome"] == "compiled" and "snapshot" in run.log["reused"]
    assert options == "size=300k" or "not stored" in run.notes


def test_a_store_that_cannot_exist(warm):
    run = warm.same_bytes(COMMAND, env={"CUKILN_DIR": str(warm.folder / "a.cu/store")})
    assert "cannot create the folder" in run.notes


def test_a_full_output_disk_gives_nvccs_error(warm, small_disk):
    small_disk(warm.folder / "out", "size=4k")
    for _ in range(2):
        theirs = warm.nvcc(f"{COMMAND} -o out/a.o")
        ours = warm.cukiln(f"{COMMAND} -o out/a.o")
        assert ours.status == theirs.status != 0
        assert "No space left" in ours.err
        assert not list((warm.folder / "out").iterdir())


@pytest.mark.full
def test_a_temporary_folder_with_room_for_nvcc_alone(warm, small_disk):
    warm.finish_idle_work()
    small_disk(warm.scratch, "size=6m")
    warm.write("lib.cuh", LIBRARY + "int more;\n")
    for value in (4, 5):
        warm.write("a.cu", kernel(value))
        warm.same_bytes(COMMAND)


@pytest.mark.full
def test_a_limit_on_file_size(warm):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4 << 20, 4 << 20))

    warm.write("lib.cuh", LIBRARY + "int more;\n")
    for value in (4, 5):
        warm.write("a.cu", kernel(value))
        warm.same_bytes(COMMAND, preexec_fn=limit)


@pytest.mark.full
def test_damage_to_any_part_of_the_store(warm):
    chance = random.Random(1)
    for value in range(3, 8):
        for path in warm.store.rglob("*"):
            if path.is_file() and (data := bytearray(path.read_bytes())) and chance.random() < 0.6:
                data[chance.randrange(len(data))] ^= 1
                path.write_bytes(data)
        warm.write("a.cu", kernel(value // 2))
        assert warm.same_bytes(COMMAND).log["outcome"] != "passthrough"


def start_compile(lab, arguments=COMMAND):
    return lab.start([tools.CUKILN, "nvcc", *arguments.split()], start_new_session=True)


def only_snapshots_remain(lab):
    lab.finish_idle_work()
    return set(lab.processes().values()) <= {"cukiln-snapshot"} and not list(lab.scratch.iterdir())


@pytest.mark.parametrize(
    ("send", "number"),
    [
        (os.kill, signal.SIGKILL),
        (os.killpg, signal.SIGKILL),
        (os.killpg, signal.SIGINT),
        (os.kill, signal.SIGTERM),
    ],
    ids=["kill", "kill group", "ctrl-c", "terminate"],
)
def test_a_signal_at_any_moment(warm, send, number):
    output = warm.folder / "a.o"
    for value, delay in enumerate((0.003, 0.01, 0.03, 0.06, 0.1, 0.2, 0.3, 0.6), 10):
        if value % 2:  # Then snapshots are starting too.
            warm.write("lib.cuh", LIBRARY + f"int more{value};\n")
        warm.write("a.cu", kernel(value))
        output.unlink(missing_ok=True)
        process = start_compile(warm)
        time.sleep(delay)
        send(process.pid, number)
        process.communicate(timeout=10)
        assert process.returncode in (0, -number)
        wait_until(lambda: only_snapshots_remain(warm))
        if output.exists():
            left = output.read_bytes()
            assert without_run_noise(left) == without_run_noise(warm.nvcc(COMMAND).files["a.o"])
    warm.same_bytes(COMMAND)


def front_ends(lab, role):
    named = [pid for pid, name in lab.processes().items() if name == role]
    return [pid for pid in named if b"--orig_src_file_name" in command_line(pid)]


@pytest.mark.sampled
@pytest.mark.parametrize("victim", ["cukiln-snapshot", "cukiln-compile"])
def test_a_snapshot_killed_at_work(lab, victim):
    lab.write("slow.h", SLOW)
    lab.write("a.cu", '#include "slow.h"\n' if victim == "cukiln-snapshot" else SLOW)
    arguments = "-std=c++20 -ptx a.cu"
    lab.write("first.cu", "__global__ void k() {}\n")
    lab.cukiln("-std=c++20 -ptx first.cu")  # The self-test is then done.
    lab.command("stop")
    process = start_compile(lab, arguments)
    found = wait_until(lambda: front_ends(lab, victim))
    os.kill(found[0], signal.SIGKILL)
    assert process.communicate() == (b"", b"")
    assert "no snapshot for cicc" in lab.log()[-1]["notes"][0]
    assert (lab.folder / "a.ptx").read_bytes() == lab.nvcc(arguments).files["a.ptx"]


def test_killing_the_client_ends_the_snapshots_child(lab):
    lab.write("a.cu", SLOW.replace("i < 9000", "i < 90000"))
    process = start_compile(lab, "-std=c++20 -ptx a.cu")
    time.sleep(1.5)
    wait_until(lambda: front_ends(lab, "cukiln-compile"))
    process.kill()
    process.communicate()
    wait_until(lambda: only_snapshots_remain(lab), seconds=2)


def test_a_suspended_compile_does_not_hold_up_the_same_command(lab):
    lab.write("a.cu", "#include <regex>\n__global__ void k() {}\n")
    first = start_compile(lab)
    wait_until(lambda: "cukiln-snapshot" in lab.processes().values())
    os.killpg(first.pid, signal.SIGSTOP)
    try:
        assert start_compile(lab).communicate(timeout=120) == (b"", b"")
    finally:
        os.killpg(first.pid, signal.SIGCONT)
    assert (first.communicate(), first.returncode) == ((b"", b""), 0)


def test_32_compiles_at_once(lab):
    lab.write("lib.cuh", LIBRARY)
    call = "__global__ void scaled(int* p) { lib::scale<3>(p); }\n"
    processes = []
    for index in range(32):
        if index < 24:
            lab.write(f"k{index}.cu", kernel(index, main=True) + call)
        processes.append(start_compile(lab, f"-arch=sm_80 k{index % 24}.cu -o p{index}"))
    for index, process in enumerate(processes):
        assert process.communicate() == (b"", b"")
        assert lab.run([f"./p{index}"]).out == f"{index % 24}\n"
    assert {line["outcome"] for line in lab.log()} == {"compiled"}
    assert lab.stats()["compiled"] == 32
    wait_until(lambda: only_snapshots_remain(lab))
