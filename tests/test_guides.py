"""The commands in docs/guides print what the guides show, apart from numbers and paths."""

import re
import shutil

import pytest
from support.lab import NEEDS_GPU

from bench import tools

GUIDES = tools.ROOT / "docs/guides"
ON_A_GPU = {"stepping.md", "waiting-kernel.md"}


def commands_in(guide):
    """Each command of the console blocks, with the lines below it."""
    blocks = re.findall(r"^```console\n(.*?)^```", guide.read_text(), re.MULTILINE | re.DOTALL)
    steps = re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]
    return [(command, shown) for command, *shown in map(str.splitlines, steps)]


def form_of(text):
    text = re.sub(r"(?<!\S)/\S+", "PATH", text)
    text = re.sub(r"<?[-+]?\d[\d.,]*( (?:[nµm]?s|[KMG]iB)\b)?|[▏▎▍▌▋▊▉█]+", " ", text)
    return " ".join(text.split())


def missing_lines(shown, printed):
    """Times decide the order of rows, and where lines break."""
    whole = form_of(printed)
    return [line for line in shown if form_of(line).strip("…") not in whole]


def test_a_changed_word_is_noticed():
    shown = ["outcome  hit in 0.008 s", "…", "folder   /home/me"]
    assert missing_lines(shown, "folder /tmp/x\noutcome hit in 12 ms") == []
    assert missing_lines(shown, "folder /tmp/x\noutcome compiled in 12 ms") == shown[:1]


@pytest.mark.full
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(path.name, marks=NEEDS_GPU if path.name in ON_A_GPU else [])
        for path in sorted(GUIDES.glob("*.md"))
    ],
)
def test_guide(lab, name):
    shutil.copytree(tools.ROOT / "examples", lab.folder, dirs_exist_ok=True)
    variables = {
        "PATH": f"{tools.CUKILN.parent}:{lab.env['PATH']}",
        "CUTLASS": str(tools.CUTLASS.parent),
    }
    commands = commands_in(GUIDES / name)
    assert commands
    folder = "."
    for command, shown in commands:
        if command.startswith("cd examples/"):
            folder = command.removeprefix("cd examples/")
            continue
        run = lab.run(["sh", "-c", command], cwd=folder, env=variables)
        assert run.status == 0, run.err
        assert not missing_lines(shown, run.out + run.err), run.out + run.err
        lab.finish_idle_work()
