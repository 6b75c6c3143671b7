"""The unit tests under the sanitizers."""

import subprocess

import pytest

from bench import tools


@pytest.mark.full
@pytest.mark.parametrize(
    ("sanitizers", "tests"), [("address,undefined", "*"), ("thread", "Runner*")]
)
def test_unit_tests(sanitizers, tests):
    build = tools.ROOT / "build" / sanitizers.replace(",", "-")
    options = [f"-DCUKILN_SANITIZE={sanitizers}", "-DCMAKE_UNITY_BUILD=ON"]
    subprocess.run(["cmake", "-GNinja", "-S", tools.ROOT, "-B", build, *options], check=True)
    subprocess.run(["cmake", "--build", build, "--target", "unit_tests"], check=True)
    command = [build / "bin/unit_tests", "--gtest_brief=1", f"--gtest_filter={tests}"]
    # ThreadSanitizer needs addresses that a randomised layout may have taken.
    run = subprocess.run(["setarch", "-R", *command], capture_output=True, text=True)
    assert run.returncode == 0 and " 0 tests" not in run.stdout, run.stdout + run.stderr
