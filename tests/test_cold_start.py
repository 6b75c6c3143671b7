"""Ranks that compile the same thing at once, and a store that is filled in an image."""

import os
import pwd
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from support.lab import Lab
from support.meaning import cubin_meaning

from bench import container, tools

# As DeepGEMM's, it defines nothing external, and its cubin has names with the module id.
INSTANCE = """
static __device__ int total;
template <int N> __global__ void add() { total += N; }
static void instantiate() { auto pointer = reinterpret_cast<void*>(&add<%d>); }
"""
CUBIN = "-cubin -w -arch=sm_90"


def outcomes(lines):
    return sorted(line["outcome"] for line in lines)


def start_ranks(lab, program, source, names):
    """Each compiles in a folder of its own. Gives their outcomes."""
    logged, folders = len(lab.log()), [lab.folder / name for name in names]
    script = f'mkdir "$1"; cd "$1"; echo "$2" >kernel.cu; sleep 0.1; nvcc "$1/kernel.cu" {CUBIN}'
    ranks = [lab.start([*program, "run", "sh", "-ec", script, "-", f, source]) for f in folders]
    assert [(*rank.communicate(), rank.returncode) for rank in ranks] == [(b"", b"", 0)] * len(
        ranks
    )
    return outcomes(lab.log()[logged:])


def test_ranks_in_folders_of_their_own_compile_once(lab):
    assert start_ranks(lab, [tools.CUKILN], INSTANCE % 3, "abcd") == ["compiled", *["hit"] * 3]
    theirs = cubin_meaning(lab.nvcc(f"a/kernel.cu {CUBIN}").files["kernel.cubin"])
    for name in "abcd":
        assert cubin_meaning((lab.folder / name / "kernel.cubin").read_bytes()) == theirs


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("body", "flags", "outcome"),
    [
        ("*p = 1;", "-c -MD -MF a.d", "hit"),
        ("*p = 1;", "-cubin -lineinfo", "hit"),
        ("*p = sizeof(__FILE__);", "-cubin", "compiled"),
        ("*p = VALUE;", "-cubin", "compiled"),
    ],
    ids=["object", "line information", "its own path", "another header"],
)
def test_another_folder_gets_nvccs_bytes(lab, body, flags, outcome):
    lab.env["CUKILN_PORTABLE"] = "1"
    for folder, compile_it in (("first", lab.cukiln), ("the_second", lab.same_bytes)):
        lab.write(f"{folder}/value.h", f"#define VALUE {len(folder) if 'VALUE' in body else 0}\n")
        source = '#include "value.h"\nnamespace { __global__ void j() {} }\n'
        path = lab.write(f"{folder}/a.cu", source + f"__global__ void k(int* p) {{ {body} }}\n")
        time.sleep(0.02)
        run = compile_it(f"{flags} -w {path}", cwd=folder)
    assert run.log["outcome"] == outcome


@pytest.mark.full
def test_line_information_has_the_time_of_the_source_that_is_there(lab):
    lab.env["CUKILN_PORTABLE"] = "1"
    source = lab.write("a.cu", "__global__ void k(int* p) { *p = 1; }\n")
    for seconds in (1e9, 1.1e9, 1.2e9):
        os.utime(source, (seconds, seconds))
        lab.same_bytes(f"-cubin -lineinfo {source}")


def test_a_copy_of_a_large_file_serves_only_with_the_same_content(lab):
    lab.env["CUKILN_PORTABLE"] = "1"
    lab.write("a.cpp", '#include "large.h"\n')
    seen = []
    for value in (1, 1, 2):
        copy = lab.write("copy", f"int value = {value};{' ' * (3 << 20)}\n")
        os.utime(copy, (1e9, 1e9))
        copy.rename(lab.folder / "large.h")
        time.sleep(0.02)
        seen.append(lab.command("c++ -c a.cpp -o a.o").log["outcome"])
    assert seen == ["compiled", "hit", "compiled"]


class Image(Lab):
    """Root fills its store. After seal(), commands run as `nobody` in a new container."""

    def __init__(self, root):
        super().__init__(root, tools.default_nvcc())
        self.program = [shutil.copy(tools.CUKILN, root)]
        self.launcher = []

    def start(self, command, **options):
        return super().start([*self.launcher, *command], **options)

    def command(self, arguments, **options):
        return self.run([*self.program, *shlex.split(arguments)], **options)

    def become_nobody(self, folders=()):
        self.command("stop")
        user = pwd.getpwnam("nobody")
        shutil.rmtree(self.folder)
        self.folder.mkdir()
        for path in (self.folder, self.scratch, self.root / "log"):
            os.chown(path, user.pw_uid, user.pw_gid)
        self.launcher = container.launcher(folders, self.root)
        if not self.launcher:
            pytest.skip("an overlay cannot be mounted here")
        self.launcher += ["setpriv", f"--reuid={user.pw_uid}", f"--regid={user.pw_gid}"]
        self.launcher += ["--clear-groups"]

    def seal(self, *folders):
        self.command("stop")
        subprocess.run(["chmod", "-R", "a+rX", self.store], check=True)
        self.become_nobody([Path("/usr"), self.compiler.parents[1], *folders])
        # Each container's snapshots are its own, and only it could stop them.
        self.env["CUKILN_SNAPSHOT_IDLE"] = "1"


@pytest.fixture
def image():
    if os.geteuid():
        pytest.skip("changing the user needs root")
    # pytest's own folders are closed to other users.
    with tempfile.TemporaryDirectory(prefix="image-") as folder:
        os.chmod(folder, 0o755)
        lab = Image(Path(folder))
        yield lab
        lab.close()


EVERY_TOOL = """
echo '__global__ void k(int* p) { *p = 1; }' >a.cu; echo 'int f() { return 1; }' >b.cpp; sleep 0.02
nvcc -isystem "$CUDA_HOME/include" -ptx -arch=sm_90 a.cu
"$CUKILN_PROGRAM" "$(dirname "$CUKILN_NVCC")/ptxas" -arch=sm_90 a.ptx -o a.cubin
"$CUKILN_PROGRAM" c++ -c b.cpp -o b.o
"""


def test_an_ordinary_user_starts_from_a_store_that_cannot_be_written(image):
    filled = image.run([*image.program, "run", "sh", "-ec", EVERY_TOOL])
    assert outcomes(image.log()) == ["compiled"] * 3, filled.err
    image.seal()
    before = {path: path.stat().st_ctime_ns for path in image.store.rglob("*")}
    served = image.run([*image.program, "run", "sh", "-ec", EVERY_TOOL])
    assert (served.err, outcomes(image.log()[3:])) == ("", ["hit"] * 3), image.log()[3:]
    assert served.files == filled.files
    assert f"read-only     {image.store}\n" in image.command("stats").out
    assert "its entries stay" in image.command("clear").out
    assert before == {path: path.stat().st_ctime_ns for path in image.store.rglob("*")}


@pytest.mark.full
def test_what_a_read_only_store_lacks_is_compiled_once(image):
    start_ranks(image, image.program, INSTANCE % 3, "a")
    image.seal(image.store)
    assert start_ranks(image, image.program, INSTANCE % 3, "bc") == ["hit"] * 2
    assert start_ranks(image, image.program, INSTANCE % 4, "def") == ["compiled", "hit", "hit"]
    report = image.command("doctor").out
    assert re.search(rf"ok +store +{image.store}, .*read-only; new results go to", report), report


def test_a_store_that_was_not_opened_says_how_to(image):
    image.command("run nvcc --version")
    image.become_nobody()
    run = image.command("run nvcc --version")
    assert run.status == 0 and f"chmod -R a+rX {image.store}" in run.err


@pytest.mark.full
def test_the_guides_fill_serves_deepgemms_kernels(image):
    """The first start stands for the one on a GPU, whose cache is kept."""
    guide = (tools.ROOT / "docs/guides/cold-start.md").read_text()
    replay = re.search(r"```python\n(# replay\.py.*?)```", guide, re.DOTALL)[1]
    headers = shutil.copytree(tools.DEEPGEMM / "deep_gemm/include", image.root / "include")
    server = [shutil.copy(tools.ROOT / "bench/cold_server.py", image.root), "--headers", headers]
    server = ["sh", "-c", 'echo deepgemm | /usr/bin/python3 "$@"', "-", *server]
    server += ["--projections", "1", "--tiles", "1", "--ranks"]
    image.env["DG_JIT_CACHE_DIR"] = str(image.folder / "dg")
    plain = image.run([*server, "1"])
    fill = image.run([*image.program, "run", sys.executable, "-c", replay, "dg/cache"])
    assert outcomes(image.log()) == ["compiled"], fill.err
    image.seal(headers, image.store)
    served = image.run([*image.program, "run", *server, "8"])
    assert served.status == 0 and set(outcomes(image.log()[1:])) == {"hit"}, served.err
    (name,) = (name for name in plain.files if name.endswith(".cubin"))
    assert cubin_meaning(served.files[name]) == cubin_meaning(plain.files[name])
