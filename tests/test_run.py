"""`cukiln run` with programs that know nothing of cukiln."""

import os
import sys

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


def routed(lab, *command, **options):
    run = lab.run([tools.CUKILN, "run", "--", *command], **options)
    assert (run.status, run.err) == (0, "")
    return run


def test_a_wrapper_script_is_run_and_its_toolkit_is_the_root(lab):
    lab.script("local/bin/nvcc", f'exec {lab.compiler} -DFROM_WRAPPER=7 "$@"')
    lab.env["PATH"] = f"{lab.folder}/local/bin:{lab.env['PATH']}"
    del lab.env["CUDA_HOME"]
    lab.write("a.cu", "__global__ void k(int* p) { *p = FROM_WRAPPER; }\n")
    build = 'realpath "$CUDA_HOME/nvvm" && "$CUDA_HOME/bin/nvcc" -ptx a.cu'
    run = routed(lab, "sh", "-c", build)
    assert run.out == f"{(lab.compiler.parents[1] / 'nvvm').resolve()}\n"
    assert run.log["outcome"] == "compiled" and b", 7;" in run.files["a.ptx"]


def test_deepjits_second_variable_stands_too(lab):
    chosen = {"DJ_JIT_NVCC_COMPILER": str(lab.script("other/bin/nvcc", "echo the other one"))}
    run = routed(lab, "sh", "-c", "${DG_JIT_NVCC_COMPILER-$DJ_JIT_NVCC_COMPILER} -V", env=chosen)
    assert run.out == "the other one\n"


def test_an_installed_wheel_does_not_replace_the_usual_toolkit(lab):
    if not os.path.exists("/usr/local/cuda/bin/nvcc"):
        pytest.skip("there is no /usr/local/cuda")
    lab.script("site/nvidia/cu13/bin/nvcc", "echo the wheel")
    lab.write("site/nvidia/cu13/bin/nvcc.profile", "")
    (lab.folder / "python3").symlink_to(os.path.realpath(sys.executable))
    del lab.env["CUDA_HOME"]
    bare = {"PATH": str(lab.folder), "PYTHONPATH": str(lab.folder / "site")}
    script = "import os; os.system('${CUDA_HOME-/usr/local/cuda}/bin/nvcc -V')"
    assert "release" in routed(lab, "python3", "-c", script, env=bare).out


def test_a_store_with_spaces_gives_paths_that_need_no_quotes(lab):
    lab.env["CUKILN_DIR"] = str(lab.root / "my store")
    run = routed(lab, "sh", "-c", "$DG_JIT_NVCC_COMPILER --version")
    assert "release" in run.out and run.log["arguments"] == ["--version"]
    (folder,) = lab.scratch.iterdir()
    folder.chmod(0o777)
    assert "is not yours alone" in lab.command("run -- true").err


def test_routing_twice_changes_nothing(lab):
    once, twice = routed(lab, "env"), routed(lab, tools.CUKILN, "run", "--", "env")
    assert once.out == twice.out


@pytest.mark.parametrize(
    "variable", ["PYTORCH_NVCC", "FLASHINFER_NVCC", "DG_JIT_NVCC_COMPILER", "NVCC"]
)
def test_the_users_choice_of_nvcc_stands(lab, variable):
    chosen = lab.script("other/bin/nvcc", "echo the other one")
    run = routed(lab, "sh", "-c", f"${variable} -V", env={variable: str(chosen)})
    assert (run.out, run.log["arguments"]) == ("the other one\n", ["-V"])
    assert routed(lab, "printenv", variable, env={variable: "ccache nvcc"}).out == "ccache nvcc\n"


@pytest.mark.parametrize("outer", [[], ["profile", "--"]], ids=["alone", "under profile"])
def test_the_users_sitecustomize_runs_once(lab, outer):
    lab.write("site/sitecustomize.py", "print('customized')\n")
    lab.env["PYTHONPATH"] = str(lab.folder / "site")
    launcher = [tools.CUKILN, *outer] if outer else []
    run = lab.run([*launcher, tools.CUKILN, "run", "--", sys.executable, "-c", ""])
    assert run.status == 0 and run.out.count("customized") == 1, run.err


def test_install_reaches_this_process_and_its_children(lab):
    lab.env["PYTHONPATH"] = str(tools.ROOT / "python")
    script = """
import cukiln, os, subprocess, sys
cukiln.install()
before = dict(os.environ)
cukiln.install()
assert os.environ == before
worker = "import sys; assert '_cukiln_frameworks' in sys.modules"
subprocess.run([sys.executable, "-c", worker], env={"PYTHONPATH": ":".join(sys.path)}, check=True)
subprocess.run(["nvcc", "--version"], check=True)
"""
    run = lab.run([sys.executable, "-c", script])
    assert (run.status, run.err, run.log["arguments"]) == (0, "", ["--version"])


def test_a_release_that_has_changed_is_reported_and_still_imports(lab):
    lab.write("site/cupy/__init__.py", "__version__ = '99'\nfrom . import _environment\n")
    lab.write("site/cupy/_environment.py", "")
    lab.env["PYTHONPATH"] = str(lab.folder / "site")
    run = lab.run([tools.CUKILN, "run", "--", sys.executable, "-c", "import cupy"])
    assert run.status == 0 and "this release of CuPy cannot be hooked" in run.err
    lab.env["PATH"] = f"{os.path.dirname(sys.executable)}:{lab.env['PATH']}"
    report = lab.command("doctor", env={"CUKILN_NVCC": str(lab.script("nvcc", "exit 1"))}).out
    assert "slower  CuPy       99: this release cannot be hooked" in report
    assert "TileLang, PyTorch, Triton, FlashInfer, tvm-ffi, DeepGEMM, cuTile" in report


@pytest.mark.full
@pytest.mark.parametrize("release", ["current", "2025"])
def test_tilelang(lab, release):
    if release == "2025" and not tools.TOOLKITS["12.8"].exists():
        pytest.skip("with no GPU, this release loads only with CUDA 12.8's driver stub")
    lab.env = {**workloads.tilelang_environment(release, lab.compiler, lab.root), **lab.env}
    program = [tools.TILELANG_PYTHON, tools.ROOT / "bench/tilelang_gemm.py", "sm_89", "."]
    run = lab.run([tools.CUKILN, "run", "--", *program, "1024", "2048", "3072"])
    assert run.status == 0, run.err
    compiles = [line for line in lab.log() if line["outcome"] == "compiled"]
    first, *later = (line["reused"] for line in compiles)
    assert (first, len(later)) == ([], 2)
    # Idle time decides whether a warm snapshot is ready.
    assert all(reused in (["snapshot"], ["snapshot", "template"]) for reused in later), later

    # The same command again, on the source that TileLang generated.
    arguments = [
        word for word in compiles[-1]["arguments"] if not word.startswith(str(lab.scratch))
    ]
    arguments.remove("-o")
    command = " ".join([*arguments, "gemm_3072.cu", "-o", "kernel"])
    lab.same_bytes(command, env={"CUKILN_EXACT": "1"})
