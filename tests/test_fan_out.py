"""`cukiln batch --shard`, and `--slurm` on a real Slurm."""

import json
import shlex
import signal

import pytest
from support.lab import wait_until
from support.slurm import running_slurm
from support.sources import LIBRARY

from bench import tools


def database(lab, entries, folder="."):
    entries = [{"directory": ".", **entry} for entry in entries]
    lab.write(f"{folder}/compile_commands.json", json.dumps(entries))


def sweep(lab, factors, folder=".", flags=()):
    """Kernel i calls lib::scale<factors[i]>."""
    lab.write(f"{folder}/lib.cuh", LIBRARY)
    names = [f"k {index}.cu" for index in range(len(factors))]
    for index, (name, factor) in enumerate(zip(names, factors, strict=True)):
        body = f"lib::scale<{factor}>(p + {index});"
        lab.write(
            f"{folder}/{name}", f'#include "lib.cuh"\n__global__ void k(int* p) {{ {body} }}\n'
        )
    return [{"file": name, "arguments": ["nvcc", "-ptx", *flags, name]} for name in names]


def shell_jobs(*scripts):
    return [
        {"file": f"job{index}", "arguments": ["sh", "-c", script]}
        for index, script in enumerate(scripts, 1)
    ]


def results(lab):
    return [json.loads(line) for line in (lab.folder / "results").read_text().splitlines()]


def entries_of(lab, arguments, **options):
    """With an nvcc that does nothing."""
    variables = {"CUKILN_DISABLE": "1", "CUKILN_NVCC": "/bin/true"}
    run = lab.command(f"batch {arguments} --results {lab.folder}/results", env=variables, **options)
    assert run.status == 0, run.err
    return sorted(result["entry"] for result in results(lab))


def test_machines_agree_on_shards_whatever_their_sources_and_paths_are(lab):
    for folder in ("here", "some where/else"):
        entries = sweep(lab, [3] * 9, folder, [f"-I{lab.folder / folder}"])
        for entry, value in zip(entries, [3, 5, 7, 7, 5, 3, 3, 5, 7], strict=True):
            entry["arguments"].append(f"-arch=sm_8{value}")
        database(lab, entries, folder)
        shards = []
        for index in (1, 2, 3):
            shards.append(entries_of(lab, f"'{folder}' --shard {index}/3"))
            lab.write(f"{folder}/k {index}.cu", "#include <cstdio>\n")
        assert shards == [[1, 6, 7], [2, 5, 8], [3, 4, 9]]
    assert entries_of(lab, ". --shard 2/3", cwd="here") == [2, 5, 8]
    assert entries_of(lab, "here --shard 40/40") == []


def test_results_hold_each_status_and_message(lab):
    database(lab, shell_jobs("echo fine", "printf 'bad \\377' >&2; exit 3", "kill -9 $$"))
    assert lab.command("batch -j1 --results results -- .").status == 1
    fields = ("entry", "file", "status", "signal", "out", "err")
    assert [tuple(result[name] for name in fields) for result in results(lab)] == [
        (1, "job1", 0, 0, "fine\n", ""),
        (2, "job2", 3, 0, "", "bad \ufffd"),
        (3, "job3", 0, 9, "", ""),
    ]


def test_mistakes_are_refused_before_anything_runs(lab):
    database(lab, shell_jobs("touch ran"))
    shards = ("0/2", "3/2", "1", "1/0", "a/b", "1/2/3", "1/1001", "1/99999999999999999999")
    for arguments, status, message in (
        *((f"--shard {shard}", 2, "with I from 1 to N") for shard in shards),
        ("--tasks 2", 2, "requires --slurm"),
        ("--slurm -- --array=1-9", 2, "--array=1-9 cannot be passed to sbatch"),
        ("--slurm", 1, "needs Slurm's sbatch"),
        ("--results lost/results", 1, "cannot write lost/results"),
        ("--results compile_commands.json", 1, "is an input too"),
    ):
        run = lab.command(f"batch . {arguments}", env={"PATH": str(lab.scratch)})
        assert (run.status, message in run.err, run.files) == (status, True, {}), run.err


@pytest.fixture(scope="module")
def slurm():
    with running_slurm() as running:
        yield running


@pytest.fixture
def cluster(lab, slurm):
    # A user's own filters must not hide the array.
    lab.env.update(slurm.variables, SQUEUE_PARTITION="closed", SCANCEL_NAME="other")
    return lab


def work_folders(lab):
    return list(lab.folder.rglob("cukiln-slurm-*"))


@pytest.mark.full
def test_a_sweep_runs_as_an_array_and_its_failure_comes_back(cluster):
    folder = "a user's 100%j; sweep"
    entries = sweep(cluster, [3, 5] * 3, folder)
    cluster.write(f"{folder}/bad.cu", "oops\n")
    database(cluster, [*entries, {"file": "bad.cu", "command": "nvcc -ptx bad.cu"}], folder)
    run = cluster.command(f"batch {shlex.quote(folder)} --slurm --tasks 2 -j1 --results results")
    assert (run.status, run.out[:23]) == (1, "6 compiled and 1 failed"), run.err
    for part in ("an array of 2", "bad.cu(1): error", "the compile of bad.cu exited with status"):
        assert part in run.err
    for index, factor in enumerate([3, 5] * 3):
        assert f", {factor};" in run.files[f"{folder}/k {index}.ptx"].decode()
    assert sum("snapshot" in line["reused"] for line in cluster.log()) >= 4
    assert [result["entry"] for result in results(cluster) if result["status"]] == [7]
    assert not work_folders(cluster)


@pytest.mark.full
def test_options_and_variables_reach_the_tasks(cluster):
    script = "echo $SLURM_ARRAY_TASK_ID $SLURM_JOB_NAME $SLURM_CPUS_ON_NODE $CUKILN_JOBS $MINE"
    database(cluster, shell_jobs(script, script), "back\\slash")
    cluster.env.update(MINE="mine", SBATCH_EXPORT="NONE")
    for options in ("-j2 -- -J 'my job'", "-- -c2 --job-name='my job'"):
        run = cluster.command(f"batch 'back\\slash' --results results --slurm --tasks 9 {options}")
        assert (run.status, "an array of 2" in run.err) == (0, True), run.err
        printed = {result["entry"]: result["out"] for result in results(cluster)}
        assert printed == {task: f"{task} my job 2 2 mine\n" for task in (1, 2)}


@pytest.mark.full
def test_a_task_that_is_ended_loses_only_its_unfinished_compiles(cluster):
    task = "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
    # It outlives the signal, which may otherwise reach it first and be its result.
    ends_task = f"trap '' TERM; scancel --name=cukiln {task}; exec sleep 100"
    database(cluster, shell_jobs("true", "true", ends_task, "true"))
    run = cluster.command("batch . --slurm --tasks 2 -j1 --results results")
    assert (run.status, run.out[:23]) == (1, "3 compiled and 1 failed"), run.err
    assert "task 1 ended (CANCELLED) with 1 of its 2 compiles not done" in run.err
    assert "the compile of job3 was lost with its Slurm task" in run.err
    assert [(one["entry"], one["status"]) for one in results(cluster) if one["status"]] == [(3, -1)]
    assert "CANCELLED" in (work_folders(cluster)[0] / "1.log").read_text()


@pytest.mark.full
def test_an_interrupt_cancels_an_array_that_waits(cluster, slurm):
    database(cluster, shell_jobs("touch ran"))
    batch = cluster.start([tools.CUKILN, "batch", ".", "--slurm", "--", "--partition=closed"])
    assert b"submitted Slurm job" in batch.stderr.readline()
    assert b"waits in the queue: PartitionDown" in batch.stderr.readline()
    batch.send_signal(signal.SIGINT)
    assert b"cancelled Slurm job" in batch.communicate(timeout=60)[1]
    assert batch.returncode == -signal.SIGINT
    wait_until(lambda: not slurm.ask("squeue", "-h", "--partition=closed"))
    assert not work_folders(cluster)


@pytest.mark.full
def test_results_are_gathered_while_the_controller_does_not_answer(cluster):
    cluster.script("bin/squeue", f"touch {cluster.folder}/asked; echo no answer >&2; exit 1")
    database(cluster, shell_jobs("until [ -e asked ]; do sleep 0.1; done"))
    run = cluster.command("batch . --slurm", env={"PATH": f"bin:{cluster.env['PATH']}"})
    assert (run.status, "no answer; trying again" in run.err) == (0, True), run.err


@pytest.mark.full
def test_an_array_that_slurm_has_forgotten_is_not_waited_for(cluster):
    cluster.script("bin/sbatch", "echo 'A greeting of the site'; echo 987654")
    database(cluster, shell_jobs("true"))
    run = cluster.command("batch . --slurm", env={"PATH": f"bin:{cluster.env['PATH']}"})
    assert (run.status, "task 1 ended (unknown) with 1 of its 1" in run.err) == (1, True), run.err


@pytest.mark.full
def test_a_refusal_is_given_in_slurms_words(cluster):
    database(cluster, shell_jobs("true"))
    for options, message in (("-p lost", "invalid partition"), ("--test-only", "gave no job id")):
        run = cluster.command(f"batch . --slurm -- {options}")
        assert (run.status, message in run.err, work_folders(cluster)) == (1, True, []), run.err
