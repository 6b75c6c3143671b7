"""The real frameworks, unmodified, under `cukiln run` and after `cukiln.install()`."""

import importlib.util
import json
import shutil
import sys

import pytest
from support import frameworks
from support.lab import HAS_GPU
from support.meaning import cubin_meaning

from bench import tools

PYTHON = tools.TILELANG_PYTHON
INSTALL = "import cukiln; cukiln.install()"
ways = pytest.mark.parametrize("way", ["run", "install first", "install late"])


def run_script(lab, script, way, python=PYTHON):
    """Gives what it printed, and the compiles that cukiln logged."""
    first = INSTALL if way == "install first" else "pass"
    lab.write("script.py", first + script.replace("HOOK", INSTALL if way == "install late" else ""))
    launcher = [tools.CUKILN, "run", "--"] if way == "run" else []
    logged = len(lab.log())
    run = lab.run([*launcher, python, "script.py"])
    assert run.status == 0 and "cukiln:" not in run.err, run.err
    return run.out, [line for line in lab.log()[logged:] if line["outcome"] != "passthrough"]


@pytest.mark.full
@pytest.mark.parametrize("release", tools.TRITONS)
def test_triton_keeps_its_own_ptxas(lab, release):
    frameworks.without_own_caches(lab, tools.TRITONS[release])
    plain, _ = run_script(lab, frameworks.TRITON, "plain")
    for way, outcome in {"run": "compiled", "install first": "hit", "install late": "hit"}.items():
        cubin, compiles = run_script(lab, frameworks.TRITON, way)
        assert (cubin, [line["outcome"] for line in compiles]) == (plain, [outcome])


@pytest.mark.full
@ways
def test_cupy(lab, way):
    frameworks.without_own_caches(lab, tools.CUPY)
    plain, _ = run_script(lab, frameworks.CUPY, "plain")
    cubins, compiles = run_script(lab, frameworks.CUPY, way)
    assert cubins == plain
    assert [line["reused"] for line in compiles] == [[], ["snapshot"], ["snapshot"]]


@pytest.mark.full
@pytest.mark.parametrize("place", ["wheel", "PATH"])
def test_cutile(lab, place):
    wheels = [tools.TILEIRAS.parents[3]] if place == "wheel" else []
    frameworks.without_own_caches(lab, tools.CUTILE, *wheels)
    # It is newer than nvcc, and would fail with that toolkit as CUDA_HOME.
    lab.env["PATH"] += f":{tools.TILEIRAS.parent}" if place == "PATH" else ""
    del lab.env["CUDA_HOME"]
    plain, _ = run_script(lab, frameworks.CUTILE, "plain", sys.executable)
    for way, outcome in {"run": "compiled", "install first": "hit", "install late": "hit"}.items():
        cubin, compiles = run_script(lab, frameworks.CUTILE, way, sys.executable)
        assert (cubin, compiles[-1]["outcome"]) == (plain, outcome)


@pytest.mark.full
def test_tilelang_after_its_import(lab):
    frameworks.without_own_caches(lab)
    start, compiles = run_script(lab, frameworks.TILELANG, "install late")
    assert "ELF" in start and len(compiles) == 1


@pytest.mark.full
@pytest.mark.parametrize("way", ["run", "install late"])
def test_flashinfer(lab, way):
    frameworks.without_own_caches(lab, tools.FLASHINFER)
    built, compiles = run_script(lab, frameworks.FLASHINFER, way)
    assert built == "True\n" and [line["outcome"] for line in compiles] == ["compiled"] * 2


@pytest.mark.full
def test_flashinfer_still_recognises_a_toolkit_in_usr(lab):
    frameworks.without_own_caches(lab, tools.FLASHINFER)
    lab.write("stand-in/.real-toolkit", "/usr")
    script = "\nfrom flashinfer.jit import cpp_ext\nfor root in 'stand-in', 'other':"
    script += " print('$cuda_home/include' in cpp_ext.get_system_includes(root))"
    assert run_script(lab, script, "run")[0] == "False\nTrue\n"


@pytest.mark.full
@ways
def test_pytorch_sends_both_compilers(lab, way):
    frameworks.without_own_caches(lab)
    answer, compiles = run_script(lab, frameworks.PYTORCH, way)
    outputs = sorted(line["arguments"][-1] for line in compiles)
    assert (answer, outputs) == ("42\n", ["cuda.cuda.o", "main.o"])
    assert not any(str(lab.store) in word for line in compiles for word in line["arguments"])


@pytest.mark.full
@pytest.mark.parametrize("release", ["current", "TileLang's"])
def test_tvm_ffi_sends_both_compilers(lab, release):
    frameworks.without_own_caches(lab, *([tools.TVM_FFI] if release == "current" else []))
    python = sys.executable if release == "current" else PYTHON
    for way, outcome in {"run": "compiled", "install first": "hit", "install late": "hit"}.items():
        shutil.rmtree(lab.env["TVM_FFI_CACHE_DIR"], ignore_errors=True)
        answer, compiles = run_script(lab, frameworks.TVM_FFI, way, python)
        outputs = {line["arguments"][-1]: line["outcome"] for line in compiles}
        assert (answer, outputs) == ("42\n", {"cpp_0.o": outcome, "cuda_0.o": outcome})


@pytest.mark.full
def test_a_new_pytorch_extension_reuses_the_headers_of_others(lab):
    frameworks.without_own_caches(lab)
    lab.env["CUKILN_SNAPSHOT_MEMORY"] = "8G"
    for variant in (1, 2, 3):
        program = [PYTHON, tools.ROOT / "bench/torch_extension.py", ".", variant]
        run = lab.run([tools.CUKILN, "run", "--", *program])
        assert json.loads(run.out)["result"] == [x * x + variant for x in range(4)], run.err
        lab.finish_idle_work()
    for line in lab.log()[-2:]:
        assert "snapshot" in line["reused"] and not line["notes"], line


@pytest.mark.full
def test_deepgemms_command_on_its_own_headers(lab):
    """Its compiler asks the GPU for the target, so the test runs the command that it would."""
    flags = "--cubin --output-file kernel.cubin --gpu-architecture=sm_90a -O3 -std=c++20"
    flags += " --compiler-options=-O3 --ptxas-options=--register-usage-level=10"
    flags += " --compiler-options=-fPIC --compiler-options=-fconcepts --expt-relaxed-constexpr"
    flags += f" --expt-extended-lambda --include-path {tools.DEEPGEMM}/deep_gemm/include"
    for size in (4, 8):
        source = lab.write(f"{size}/kernel.cu", frameworks.DEEPGEMM_KERNEL % size)
        command = f"$DG_JIT_NVCC_COMPILER {source} {flags}"
        ours = lab.run([tools.CUKILN, "run", "--", "sh", "-c", command], cwd=str(size))
    assert (ours.status, ours.log["reused"]) == (0, ["snapshot"]), ours
    # The bytes hold a process id, since the source defines nothing external.
    theirs = lab.nvcc(f"{source} {flags}", cwd=str(size))
    meanings = [cubin_meaning(run.files["8/kernel.cubin"]) for run in (ours, theirs)]
    assert meanings[0] == meanings[1] and "transpose_fp32" in meanings[0][-1]


@pytest.mark.full
def test_a_late_install_says_what_deepgemm_may_have_kept(lab):
    frameworks.without_own_caches(lab, tools.DEEPGEMM)
    run = lab.run([PYTHON, "-c", f"import deep_gemm; {INSTALL}"])
    assert run.status == 0 and "DeepGEMM keeps the nvcc of its first kernel" in run.err, run.err


@pytest.mark.full
def test_doctor_names_the_compiler_of_each(lab):
    newest = tools.TILEIRAS.parents[3]
    packages = [tools.CUPY, tools.FLASHINFER, tools.DEEPGEMM, tools.CUTILE, newest]
    frameworks.without_own_caches(lab, *packages)
    lab.env["PATH"] = f"{PYTHON.parent}:{lab.env['PATH']}"
    lines = lab.command("doctor").out.splitlines()[4:]
    names = ["TileLang", "PyTorch", "Triton", "CuPy", "FlashInfer", "tvm-ffi", "DeepGEMM", "cuTile"]
    assert [line.split()[:2] for line in lines] == [["ok", name] for name in names], lines
    assert f"{lab.compiler} is hooked" in lines[1] and f"{shutil.which('c++')} is" in lines[1]
    assert f"{tools.TILEIRAS} is hooked" in lines[7]


@pytest.mark.gpu
@pytest.mark.skipif(not HAS_GPU, reason="there is no NVIDIA GPU")
@pytest.mark.parametrize("package", frameworks.ON_GPU)
def test_results_on_a_gpu(lab, package):
    if not importlib.util.find_spec(package):
        pytest.skip(f"{package} is not installed for {sys.executable}")
    frameworks.without_own_caches(lab)
    del lab.env["TORCH_CUDA_ARCH_LIST"], lab.env["FLASHINFER_CUDA_ARCH_LIST"]
    _, compiles = run_script(lab, frameworks.ON_GPU[package], "run", sys.executable)
    assert compiles
