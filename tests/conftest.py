import collections
import itertools
import signal
import subprocess

import pytest
from support.lab import Lab
from support.team import open_team

from bench import tools


def pytest_configure():
    # A shell's background job ignores SIGINT, and so would the programs that tests interrupt.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow tests")


def commit_number():
    """0 outside a checkout."""
    command = ["git", "rev-parse", "--verify", "HEAD"]
    head = subprocess.run(command, cwd=tools.ROOT, capture_output=True)
    return int(head.stdout[:8] or b"0", 16)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--full"):
        return
    # Each commit takes another quarter, so that no case stays out for good.
    positions = collections.defaultdict(lambda: itertools.count(commit_number()))

    def is_quick(item):
        if item.get_closest_marker("full"):
            return False
        return not item.get_closest_marker("sampled") or next(positions[item.function]) % 4 == 0

    quick = [item for item in items if is_quick(item)]
    config.hook.pytest_deselected(items=[item for item in items if item not in quick])
    items[:] = quick


def open_lab(root, nvcc):
    if not nvcc.exists():
        pytest.skip(f"{nvcc} is missing: run scripts/setup --full, with micromamba")
    lab = Lab(root, nvcc)
    yield lab
    lab.close()


@pytest.fixture
def lab(tmp_path):
    yield from open_lab(tmp_path, tools.default_nvcc())


@pytest.fixture
def team(tmp_path):
    yield from open_team(tmp_path, tools.default_nvcc())


@pytest.fixture(
    params=["default", *(pytest.param(name, marks=pytest.mark.full) for name in ("12.8", "newest"))]
)
def any_lab(request, tmp_path):
    """A lab on each supported toolkit."""
    yield from open_lab(tmp_path, tools.TOOLKITS.get(request.param, tools.default_nvcc()))
