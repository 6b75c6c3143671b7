"""Each kind of package is installed and used outside the checkout, by a user who is not root."""

import contextlib
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import kernels
from support.lab import Lab

from bench import tools, workloads

PYTHON = "/usr/bin/python3"
VERSION = re.findall(r'^version = "(.*)"', (tools.ROOT / "pyproject.toml").read_text(), re.M)[0]


def test_missing_libraries_are_named_together(lab):
    run = lab.run(["cmake", "-GNinja", "-Bbuild", tools.ROOT, *hiding_libraries(lab)])
    assert run.status != 0
    named = set(re.findall(r"sudo apt-get install (.*)", run.err)[0].split())
    assert {"libfmt-dev", "libtomlplusplus-dev", "libzstd-dev", "llvm-dev"} <= named
    assert named <= set((tools.ROOT / "scripts/setup").read_text().split())
    for_tests = {"libgtest-dev", "librapidcheck-dev"}
    assert named - for_tests <= set((tools.ROOT / "docs/install.md").read_text().split())


def hiding_libraries(lab):
    modes = (f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY"))
    return [f"-DCMAKE_FIND_ROOT_PATH={lab.root}/nothing", *modes]


class UsersLab(Lab):
    """Its commands run as `nobody` if the tests run as root."""

    def __init__(self, root):
        super().__init__(root, tools.default_nvcc())
        self.identity = {}
        if os.getuid() == 0:
            user = pwd.getpwnam("nobody")
            self.identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
            for folder in (root, self.folder, self.scratch):
                os.chown(folder, user.pw_uid, user.pw_gid)
        kept = ("CUKILN_DIR", "CUKILN_LOG", "CUKILN_SETTINGS", "CUDA_HOME", "TMPDIR")
        self.env = {
            **{name: self.env[name] for name in kept},
            "HOME": str(root),
            "PATH": f"{self.compiler.parent}:/usr/bin:/bin:/usr/sbin:/sbin",
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(tools.BUILD_WHEELS),
        }

    def start(self, command, **options):
        return super().start(command, **self.identity, **options)

    def must(self, *command, **options):
        process = self.start(command, stderr=subprocess.STDOUT, **options)
        printed = process.communicate(timeout=3600)[0].decode(errors="replace")
        assert process.returncode == 0, printed[-6000:]
        return printed


def public_folder(stack):
    """pytest's own are closed to other users."""
    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="packages-")))
    folder.chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def checkout():
    """A repository of the working tree, which is all that the user gets."""
    if not tools.BUILD_WHEELS.exists() or not shutil.which("ccache"):
        pytest.skip("scikit-build-core or ccache is missing: run scripts/setup --full")
    with contextlib.ExitStack() as stack:
        folder = public_folder(stack) / "cukiln"
        listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
        for name in subprocess.check_output(listing, cwd=tools.ROOT, text=True).split("\0"):
            if (tools.ROOT / name).is_file():
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(tools.ROOT / name, folder / name)
        identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
        for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "All"]):
            subprocess.run(["git", *words], cwd=folder, check=True)
        yield folder


@pytest.fixture(scope="module")
def built(checkout):
    """One real build, whose objects ccache lends to the builds of the user."""
    sharing = {"CCACHE_RESHARE": "1", "CCACHE_UMASK": "022"}
    variables = {**os.environ, **through_ccache(checkout, checkout, lends=True), **sharing}
    for command in (
        ["cmake", "-GNinja", "-Bbuild", "-DCUKILN_TESTS=OFF"],
        ["cmake", "--build", "build"],
    ):
        done = subprocess.run(command, cwd=checkout, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
    return checkout / "build"


def through_ccache(checkout, base, lends=False):
    access = "" if lends else "|read-only"
    return {
        # ccache's keys hold the locale, and the name of the compiler, which scikit-build-core
        # would take from Python.
        **{name: value for name, value in os.environ.items() if name.startswith(("LANG", "LC_"))},
        "CXX": "c++",
        "CMAKE_CXX_COMPILER_LAUNCHER": "ccache",
        "CCACHE_REMOTE_STORAGE": f"file:{checkout.parent}/objects{access}",
        "CCACHE_BASEDIR": str(base),
        "CCACHE_NOHASHDIR": "1",
        "CMAKE_BUILD_PARALLEL_LEVEL": os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", "2"),
        "SKBUILD_BUILD_DIR": "build",
    }


@pytest.fixture
def user():
    with contextlib.ExitStack() as stack:
        lab = UsersLab(public_folder(stack))
        if lab.run(["test", "-r", tools.CUTLASS, "-a", "-x", tools.CUKILN]).status != 0:
            pytest.skip("only root can read this checkout's tools")
        assert lab.must("id", "-u") != "0\n"
        yield lab
        lab.close()


def check_command(user, prefix):
    """The main job: the third CuTe GEMM comes from a snapshot."""
    program = prefix / "bin/cukiln"
    assert user.must(program, "--version") == f"cukiln {VERSION}\n"
    needed = re.findall(r"NEEDED.*\[(.*)\]", user.must("readelf", "-d", program))
    assert needed and all(re.match(r"libc\.|libm\.|ld-", name) for name in needed), needed
    for variant in range(3):
        source = user.write(f"k{variant}.cu", workloads.tilegen(variant))
        arguments = workloads.fast_math_cubin(source, workloads.TILEGEN_INCLUDES)
        run = user.run([program, "nvcc", *arguments])
    assert (run.status, run.log["reused"]) == (0, ["snapshot"]), run.err
    assert b".text.main_kernel" in run.files["k2.cubin"]
    assert user.run([program, "nvcc", *arguments]).log["outcome"] == "hit"


def check_files(user, prefix):
    include = Path(user.must(prefix / "bin/cukiln", "--include-dir").strip())
    assert include == prefix / "include"
    for header in (tools.ROOT / "include").rglob("*.*"):
        assert (include / header.relative_to(tools.ROOT / "include")).is_file()
    assert set(os.listdir(prefix / "bin")) >= {
        path.name for path in tools.CUKILN.parent.glob("cukiln*")
    }
    script = prefix / "share/bash-completion/completions/cukiln"
    assert script.read_text() == user.must(prefix / "bin/cukiln", "completion", "bash")


def check_python(user, prefix, python=PYTHON, path=""):
    """Neither the program nor the library is on any search path."""
    script = """if True:
        import cukiln
        compiler = cukiln.KernelCompiler("__global__ void k(int* p) { *p = 1234; }", "k")
        assert "1234" in compiler.target("sm_80").compile().ptx()
        print(cukiln.__file__, cukiln._program.find_program(), open("/proc/self/maps").read())
    """
    package, program, maps = user.must(python, "-c", script, env={"PYTHONPATH": path}).split(
        None, 2
    )
    for file in (package, program, re.findall(r"/\S*libcukiln\S*", maps)[0]):
        assert Path(file).is_relative_to(prefix)


def check_find_package(user, prefix, checkout):
    projects = checkout / "tests/consumer"
    for name, source in (("library", projects), ("headers", projects / "headers")):
        options = [f"-DKERNELS={kernels.KERNELS}", "-DCMAKE_CUDA_ARCHITECTURES=80"]
        user.must("cmake", "-GNinja", "-B", name, f"-DCMAKE_PREFIX_PATH={prefix}", *options, source)
        user.must("ninja", "-j1", "-C", name)
    assert user.log()[-1]["folder"].endswith("/headers")
    assert str(prefix) in user.must("ldd", "library/consumer")
    assert "KernelCompiler" in user.must("library/consumer", "--gtest_list_tests")


def check_all(user, prefix, checkout, **python):
    check_files(user, prefix)
    check_python(user, prefix, **python)
    check_find_package(user, prefix, checkout)
    check_command(user, prefix)


@pytest.mark.full
def test_cmake_install_which_is_then_moved(user, checkout, built):
    # The install writes its list of files in the build folder.
    built.chmod(0o777)
    user.must("cmake", "--install", built, "--prefix", user.root / "first")
    prefix = (user.root / "first").rename(user.root / "second")
    check_all(user, prefix, checkout, path=str(prefix / "lib/python3/dist-packages"))


@pytest.mark.full
def test_deb(user, checkout, built):
    subprocess.run(["cpack"], cwd=built, check=True, capture_output=True)
    (deb,) = built.glob(f"cukiln_{VERSION}_*.deb")
    assert "libelf1" in user.must("dpkg-deb", "--field", deb, "Depends")
    # dpkg itself installs it, in a root of the user's that knows the machine's packages.
    root = user.root / "root"
    user.must("mkdir", "-p", root / "var/lib/dpkg/updates", root / "var/lib/dpkg/info")
    user.must("cp", "/var/lib/dpkg/status", root / "var/lib/dpkg")
    user.must("cp", "/var/lib/dpkg/info/format", root / "var/lib/dpkg/info")
    # The package's scripts run ldconfig, which must keep to that root too.
    ldconfig = user.script("bin/ldconfig", f"exec /sbin/ldconfig -n {root}/usr/lib")
    user.env["PATH"] = f"{ldconfig.parent}:{user.env['PATH']}"
    dpkg = ["dpkg", f"--root={root}", "--log=/dev/null", "--force-not-root,script-chrootless"]
    user.must(*dpkg, "--install", deb)
    check_all(user, root / "usr", checkout, path=str(root / "usr/lib/python3/dist-packages"))
    user.must(*dpkg, "--remove", "cukiln")
    assert not list(root.glob("usr/**/*cukiln*"))


def new_environment(user):
    user.must(PYTHON, "-m", "venv", user.root / "venv")
    return user.root / "venv"


def users_clone(user, checkout):
    user.must("git", "config", "--global", "safe.directory", "*")
    user.must("git", "clone", "-q", checkout, user.root / "clone")
    return user.root / "clone"


@pytest.mark.full
@pytest.mark.usefixtures("built")
@pytest.mark.parametrize("source", ["folder", "git"])
def test_pip(user, checkout, source):
    prefix, clone = new_environment(user), users_clone(user, checkout)
    pip, variables = prefix / "bin/pip", through_ccache(checkout, user.root)
    user.must(
        pip,
        "install",
        "." if source == "folder" else f"git+file://{clone}",
        cwd=clone,
        env=variables,
    )
    if source == "folder":
        target = user.root / "target"
        user.must(pip, "install", "--target", target, ".", cwd=clone, env=variables)
        check_python(user, target, path=str(target))
    shutil.rmtree(clone)
    check_all(user, prefix, checkout, python=prefix / "bin/python")
    user.must(pip, "uninstall", "-y", "cukiln")
    assert not [path for path in prefix.rglob("*") if "cukiln" in str(path) and path.is_file()]


@pytest.mark.full
def test_pip_names_the_missing_packages(user, checkout):
    pip, clone = new_environment(user) / "bin/pip", users_clone(user, checkout)
    run = user.run([pip, "install", clone], env={"CMAKE_ARGS": " ".join(hiding_libraries(user))})
    assert run.status != 0
    assert re.search(r"sudo apt-get install libfmt-dev .* llvm-dev\b", run.out + run.err)
    assert "libgtest-dev" not in run.out + run.err
