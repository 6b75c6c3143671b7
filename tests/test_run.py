"""`cukiln run` with programs that know nothing of cukiln."""

import pytest

from bench import tools, workloads


@pytest.mark.parametrize("nvcc", ["nvcc", '"$CUDA_HOME/bin/nvcc"'])
def test_both_ways_of_finding_nvcc_lead_to_cukiln(any_lab, nvcc):
    any_lab.write("a.cu", "__global__ void k() {}\n")
    checks = 'test -e "$CUDA_HOME/nvvm" && "$CUDA_HOME/bin/ptxas" --version >/dev/null'
    script = any_lab.script("build it", f"{checks} && {nvcc} -arch=sm_80 -ptx a.cu && exit 7")
    runs = [any_lab.run([tools.CUKILN, "run", "--", script, "--help"]) for _ in range(2)]
    assert [(run.status, run.log["outcome"]) for run in runs] == [(7, "compiled"), (7, "hit")]


def test_the_program_runs_even_when_it_cannot_be_routed(lab):
    run = lab.command("run -- echo hello", env={"CUKILN_NVCC": "/no/nvcc"})
    assert (run.status, run.out) == (0, "hello\n")
    assert "runs without cukiln" in run.err


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("run", 2, "run needs a command"),
        ("run -- no-such", 127, "not on PATH"),
        ("frob", 2, "frob"),
    ],
)
def test_misuse_is_explained(lab, arguments, status, message):
    run = lab.command(arguments)
    assert run.status == status
    assert message in run.err


@pytest.mark.full
@pytest.mark.parametrize(
    ("release", "reused"), [("current", ["snapshot"]), ("2025", ["snapshot", "template"])]
)
def test_tilelang(lab, release, reused):
    if release == "2025" and not tools.TOOLKITS["12.8"].exists():
        pytest.skip("with no GPU, this release loads only with CUDA 12.8's driver stub")
    lab.env = {**workloads.tilelang_environment(release, lab.compiler, lab.root), **lab.env}
    program = [tools.TILELANG_PYTHON, tools.ROOT / "bench/tilelang_gemm.py", "sm_89", "."]
    run = lab.run([tools.CUKILN, "run", "--", *program, "1024", "2048", "3072"])
    assert run.status == 0, run.err
    compiles = [line for line in lab.log() if line["outcome"] == "compiled"]
    assert [line["reused"] for line in compiles] == [[], ["snapshot"], reused]

    # The same command again, on the source that TileLang generated.
    arguments = [
        word for word in compiles[-1]["arguments"] if not word.startswith(str(lab.scratch))
    ]
    arguments.remove("-o")
    command = " ".join([*arguments, "gemm_3072.cu", "-o", "kernel"])
    lab.same_bytes(command, env={"CUKILN_EXACT": "1"})
