import pytest
from support.lab import Lab

from bench import tools


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the slow tests")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        slow = [item for item in items if item.get_closest_marker("full")]
        config.hook.pytest_deselected(items=slow)
        items[:] = [item for item in items if item not in slow]


def open_lab(root, nvcc):
    if not nvcc.exists():
        pytest.skip(f"{nvcc} is missing: run scripts/setup --full, with micromamba")
    lab = Lab(root, nvcc)
    yield lab
    lab.close()


@pytest.fixture
def lab(tmp_path):
    yield from open_lab(tmp_path, tools.default_nvcc())


@pytest.fixture(
    params=["default", *(pytest.param(name, marks=pytest.mark.full) for name in ("12.8", "newest"))]
)
def any_lab(request, tmp_path):
    """A lab on each supported toolkit."""
    yield from open_lab(tmp_path, tools.TOOLKITS.get(request.param, tools.default_nvcc()))
