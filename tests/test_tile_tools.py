"""`cukiln tile`, `cukiln key`, and standing in for tileiras."""

import hashlib
import shlex
import struct
import sys

import pytest
from support import kernels
from support.profiles import FIXTURES

from bench import tools

CUTILE_SCRIPT = """\
import sys
import cuda.tile as ct
from cuda.tile import compilation as export

@ct.kernel(occupancy=2)
def double(values, size: ct.Constant[int]):
    tile = ct.load(values, index=(ct.bid(0),), shape=(size,))
    ct.store(values, index=(ct.bid(0),), tile=2 * tile)

array = export.ArrayConstraint(ct.float32, 1, index_dtype=ct.int32, stride_lower_bound_incl=0,
                               alias_groups=(), may_alias_internally=False)
convention = export.CallingConvention.cutile_python_v1()
signature = export.KernelSignature([array, 16], convention, "twice")
output, kind, *version = sys.argv[1:]
export.export_kernel(double, [signature], output, gpu_code="sm_120", output_format=kind,
                     bytecode_version=version[0] if version else None)
"""


@pytest.fixture
def lab(lab):
    kernels.use_tile_tools(lab)
    lab.write("my fill.bc", kernels.fill_bytecode())
    return lab


def tileiras(lab, arguments, program=tools.TILEIRAS, env=None):
    return lab.run(
        [program, *shlex.split(arguments)],
        env={"CUDA_HOME": str(tools.TILEIRAS.parents[1]), **(env or {})},
    )


def cutile_key(bytecode, target, level, fingerprint):
    fields = [
        bytecode[8:10],
        bytecode[10:12],
        bytecode,
        target.encode(),
        bytes([level]),
        fingerprint,
    ]
    framed = b"".join(struct.pack("<Q", len(field)) + field for field in fields)
    return hashlib.sha256(b"cutile-jit-cubin-v1\0" + framed).hexdigest()


def test_print_and_compile(lab):
    text = lab.command("tile print 'my fill.bc'").out
    assert "entry @fill(" in text and "store_view_tko" in text
    theirs = tileiras(lab, "--gpu-name sm_100 -O2 'my fill.bc' -o a.cubin").files
    for _ in range(2):
        assert (
            lab.command("tile compile 'my fill.bc' --target sm_100 -O2 -o a.cubin").files == theirs
        )
        lab.env["TMPDIR"] = "/nowhere"  # The second time, nothing can run.


@pytest.mark.parametrize(
    "command",
    ["tile print", "key --target sm_120 --tile", "tile compile --target sm_120 -o a.cubin"],
)
def test_bad_bytecode_is_named(lab, command):
    lab.write("cut.bc", kernels.fill_bytecode()[:40])
    for name, cause in (
        ("cut.bc", "truncated"),
        ("tile_math.cu", "not Tile IR"),
        ("no.bc", "No such"),
    ):
        run = lab.command(f"{command} {name}")
        assert (run.status, run.out, run.files) == (1, "", {})
        assert name in run.err and cause in run.err


def test_the_key_asks_the_tileiras_of_cutile_rs_only_for_its_version(lab):
    del lab.env["CUKILN_TILEIRAS"]
    for name in ("chosen", "toolkit/bin", "path"):
        lab.script(f"{name}/tileiras", f'echo "$@" >> asked; echo; echo " {name} "')
    lab.env["PATH"] = f"{lab.folder}/path:{lab.env['PATH']}"
    bytecode = kernels.fill_bytecode()

    def key(**env):
        return lab.command("key --tile 'my fill.bc' --target sm_120", env=env).out

    toolkit = {"CUDA_TOOLKIT_PATH": f"{lab.folder}/toolkit"}
    chosen = lab.folder / "chosen/tileiras"
    assert (
        key(**toolkit, CUTILE_TILEIRAS_PATH=str(chosen))
        == cutile_key(bytecode, "sm_120", 3, b"chosen") + "\n"
    )
    assert key(**toolkit, CUTILE_TILEIRAS_PATH="").strip() == cutile_key(
        bytecode, "sm_120", 3, b"toolkit/bin"
    )
    assert (lab.folder / "asked").read_text() == "--version\n" * 2 and not lab.store.exists()
    status = lab.script("chosen/tileiras", "exit 1").stat()
    by_stamp = f"stat\0{chosen}\0{status.st_size}\0{status.st_mtime_ns}".encode()
    assert key(CUTILE_TILEIRAS_PATH=str(chosen)).strip() == cutile_key(
        bytecode, "sm_120", 3, by_stamp
    )


def test_the_key_is_the_one_that_cutile_rs_gave(lab):
    version = (
        "tileiras: NVIDIA (R) Cuda Tile IR optimizing assembler\n"
        "Copyright (c) 2005-2026 NVIDIA Corporation\nBuilt on Mon_Mar__2_22:26:27_PST_2026\n"
        "Cuda compilation tools, release 13.2, V13.2.51\nBuild local.local.37434383_"
    )
    lab.env["CUKILN_TILEIRAS"] = str(lab.script("tileiras", f"echo '{version}'"))
    run = lab.command(f"key --tile {FIXTURES}/tile_math_13_2.bc --target sm_120")
    assert run.out == "fd2a04125be50ad2e24ba6382396364f34243e57f45e00e47fa97eb64525d0a8\n"


def test_warm_writes_what_cutile_rs_reads(lab):
    run = lab.command(
        "tile warm 'my fill.bc' --target sm_100,sm_120", env={"XDG_CACHE_HOME": "cache"}
    )
    fingerprint = tileiras(lab, "--version").out.strip().encode()
    bytecode = kernels.fill_bytecode()
    key = cutile_key(bytecode, "sm_120", 3, fingerprint)
    cubin = tileiras(lab, "--gpu-name sm_120 --opt-level 3 -o a.cubin 'my fill.bc'").files[
        "a.cubin"
    ]
    hashes = (hashlib.sha256(part).digest() for part in (cubin, bytecode))
    header = struct.pack(
        "<12sH2x32s32sHHB3xQ", b"CUTILECUBIN", 1, *hashes, 6, len(fingerprint), 3, len(cubin)
    )
    entry = run.files[f"cache/cutile/kernels/{key[:2]}/{key}.cubin"]
    assert len(run.files) == 2 and entry == header + b"sm_120" + fingerprint + cubin
    root = lab.folder / "cache/cutile/kernels"
    assert root.stat().st_mode & 0o777 == 0o700
    root.chmod(0o750)
    assert "chmod 700" in lab.command(f"tile warm 'my fill.bc' --target sm_120 --cache {root}").err


def test_a_link_stands_in_for_tileiras(lab):
    link = lab.folder / "tileiras"
    link.symlink_to(tools.CUKILN)
    lab.write("cut.bc", kernels.fill_bytecode()[:40])
    lab.write("again.bc", kernels.fill_bytecode())
    lab.write("other.bc", kernels.fill_bytecode(value=2))
    remarks = "--remark-format=yaml --remarks=all --remarks-output-file=r.yaml"
    for arguments, outcome in {
        "--version": "passthrough",
        "--gpu-name sm_120 --opt-level 3 -o a.cubin 'my fill.bc'": "compiled",
        "--gpu-name sm_120 --opt-level 3 -o b.cubin again.bc": "hit",
        "--gpu-name sm_120 --opt-level 3 -o b.cubin other.bc": "compiled",
        f"again.bc -o c.cubin -arch=sm_120 -O1 {remarks}": "compiled",
        f"again.bc -o d.cubin -arch=sm_120 -O1 {remarks}": "hit",
        "--gpu-name sm_120 -o e.cubin cut.bc": "passthrough",
    }.items():
        theirs, ours = (
            tileiras(lab, arguments),
            tileiras(lab, arguments, link, {"CUTILE_TILEIRAS_PATH": str(link)}),
        )
        assert (ours.status, ours.out, ours.err, ours.files) == (
            theirs.status,
            theirs.out,
            theirs.err,
            theirs.files,
        )
        assert ours.log["outcome"] == outcome, (arguments, ours.log)


@pytest.mark.full
def test_the_store_covers_the_toolkit_that_tileiras_picks_up(lab):
    older, newer = tools.OLDER_TILEIRAS.parents[1], tools.TILEIRAS.parents[1]
    root = lab.folder / "root"
    cubins = set()
    for toolkit in (older, newer):
        root.unlink(missing_ok=True)
        root.symlink_to(toolkit)
        arguments, env = "--gpu-name sm_120 -o a.cubin 'my fill.bc'", {"CUDA_HOME": str(root)}
        theirs = tileiras(lab, arguments, tools.OLDER_TILEIRAS, env).files["a.cubin"]
        ours = tileiras(lab, f"{tools.OLDER_TILEIRAS} {arguments}", tools.CUKILN, env)
        assert (ours.files["a.cubin"], ours.log["outcome"]) == (theirs, "compiled")
        cubins.add(theirs)
    assert len(cubins) == 2
    lab.write("newer.bc", kernels.fill_bytecode(minor=3))
    run = lab.command(
        "tile compile newer.bc --target sm_120 -o b.cubin",
        env={"CUKILN_TILEIRAS": str(tools.OLDER_TILEIRAS)},
    )
    assert "version 13.3, which is newer" in run.err


@pytest.mark.full
@pytest.mark.skipif(sys.version_info < (3, 11), reason="cuTile needs Python 3.11")
def test_cutile_python(lab):
    lab.write("double.py", CUTILE_SCRIPT)
    (lab.folder / "bin").mkdir()
    (lab.folder / "bin/tileiras").symlink_to(tools.CUKILN)
    lab.env["PYTHONPATH"] += f":{tools.CUTILE}"
    lab.env["PATH"] = f"{lab.folder}/bin:{lab.env['PATH']}"
    lab.env.update(CUDA_HOME=str(tools.TILEIRAS.parents[1]), CUDA_TILE_CACHE_DIR="off")
    name = "import cukiln; print(cukiln.KernelCompiler.from_file('k.bc').target('sm_120')"
    for version in ("13.1", "13.2", "13.3", "13.4", "13.5"):
        run = lab.run([sys.executable, "double.py", "k.bc", "tileir_bytecode", version])
        assert run.status == 0, run.err
        assert "entry @twice(" in lab.command("tile print k.bc").out
        assert lab.command("tile compile k.bc --target sm_120 -o k.cubin").status == 0
        assert lab.run([sys.executable, "-c", f"{name}.compile().lowered_name())"]).out == "twice\n"
    first, again = (lab.run([sys.executable, "double.py", "own.cubin", "cubin"]) for _ in range(2))
    assert (first.log["outcome"], again.log["outcome"]) == ("compiled", "hit"), first.err
    assert first.files["own.cubin"] == again.files["own.cubin"]


def test_the_key_of_an_nvcc_command_follows_what_it_would_compile(lab):
    lab.write("a.cu", '#include "a.h"\n__global__ void k(int* p) { *p = A; }\n')
    lab.write("b.cpp", '#include "b.h"\n')
    keys = []
    for a, b, flags in ((1, 1, ""), (1, 1, ""), (2, 1, ""), (1, 2, ""), (1, 1, "-arch=sm_90")):
        lab.write("a.h", f"#define A {a}\n")
        lab.write("b.h", f"int b = {b};\n")
        run = lab.command(f"key nvcc -c {flags} a.cu b.cpp")
        assert run.out == f"{int(run.out, 16):064x}\n" and not run.files
        keys.append(run.out)
    assert keys[0] == keys[1] and len(set(keys)) == 4 and not lab.store.exists()
    assert "missing.h" in lab.command("key nvcc -c -include missing.h a.cu").err
