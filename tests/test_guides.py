"""The commands in docs/guides print what the guides show, apart from numbers and paths.

Every link between the pages leads somewhere.
"""

import re
import shutil
import sys
from pathlib import Path

import pytest
from support import frameworks
from support.lab import NEEDS_GPU

from bench import tools

GUIDES = tools.ROOT / "docs/guides"
PAGES = sorted([*tools.ROOT.glob("*.md"), *tools.ROOT.glob("docs/**/*.md")])
ON_A_GPU = {"stepping.md", "waiting-kernel.md"}
WITH_FRAMEWORKS = {"cold-start.md", "python-frameworks.md"}


def commands_in(guide):
    """Each command of the console blocks, with the lines below it."""
    blocks = re.findall(r"^```console\n(.*?)^```", guide.read_text(), re.MULTILINE | re.DOTALL)
    steps = re.split(r"^\$ ", "".join(blocks), flags=re.MULTILINE)[1:]
    return [(command, shown) for command, *shown in map(str.splitlines, steps)]


def form_of(text):
    text = re.sub(r"(?<!\S)(\w+:/)?/\S+", "PATH", text)
    text = re.sub(r"\b(0x[0-9a-f]+|[0-9a-f]{32,})\b", " ", text)
    text = re.sub(r"(?m)^compiled +0\b", "compiled nothing", text)
    text = re.sub(r"<?[-+]?\d[\d.,]*( (?:[nµm]?s|[KMG]iB|B)\b)?|[▏▎▍▌▋▊▉█]+", " ", text)
    return " ".join(text.split())


def pieces_of(line):
    """What lies between its cuts. A path whose start is cut is still a path."""
    return re.sub(r"…(?=/)", "", line).split("…")


def missing_lines(shown, printed):
    """Times decide the order of rows, and where lines break."""
    whole = form_of(printed)
    pieces = ((line, form_of(piece)) for line in shown for piece in pieces_of(line))
    return [line for line, piece in pieces if piece not in whole]


def test_a_changed_word_is_noticed():
    shown = ["outcome  hit in 0.008 s", "…", "folder   /home/me"]
    assert missing_lines(shown, "folder /tmp/x\noutcome hit in 12 ms") == []
    assert missing_lines(shown, "folder /tmp/x\noutcome compiled in 12 ms") == shown[:1]
    assert missing_lines(["…/b.h:3: f<…>"], "/a/b.h:3: f<int>") == []
    assert missing_lines(["compiled  0"], "hits  0\ncompiled  1")


@pytest.mark.full
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(path.name, marks=NEEDS_GPU if path.name in ON_A_GPU else [])
        for path in sorted(GUIDES.glob("*.md"))
    ],
)
def test_guide(team, name):
    lab = team.first
    if name == "team-cache.md":
        team.serve("nginx")
    shutil.copytree(tools.ROOT / "examples", lab.folder / "examples")
    python = tools.TILELANG_PYTHON if name in WITH_FRAMEWORKS else Path(sys.executable)
    frameworks.without_own_caches(lab, *([tools.FLASHINFER] if name in WITH_FRAMEWORKS else []))
    lab.env |= {
        "PATH": f"{tools.CUKILN.parent}:{python.parent}:{lab.env['PATH']}",
        "CUTLASS": str(tools.CUTLASS.parent),
        "LIB": str(tools.CUKILN.parents[1] / "lib"),
    }
    commands = commands_in(GUIDES / name)
    assert commands
    shell_state = ""
    for command, shown in commands:
        if command.startswith(("cd ", "export ")):
            shell_state += f"{command}\n"
            continue
        run = lab.run(["sh", "-ec", shell_state + command])
        print(f"$ {command}\n{run.out}{run.err}", end="")  # With -s, the text for the guide.
        assert run.status == 0
        assert not missing_lines(shown, run.out + run.err)
        lab.finish_idle_work()


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors_in(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    def resolves(link):
        path, _, anchor = link.partition("#")
        target = page.parent / (path or page.name)
        return target.exists() and (not anchor or anchor in anchors_in(target))

    links = re.findall(r"\]\((?!https://)([^)]*)\)", prose_of(page))
    return [link for link in links if not resolves(link)]


def test_a_broken_link_is_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# `An` anchor?\n[1](a.md#an-anchor) [2](#an-anchor) [3](#other) [4](b.md)")
    assert broken_links(page) == ["#other", "b.md"]


def test_links_resolve():
    assert [(page.name, link) for page in PAGES for link in broken_links(page)] == []


def test_the_readme_lists_every_page():
    readme = (tools.ROOT / "README.md").read_text()
    names = [str(page.relative_to(tools.ROOT)) for page in PAGES if page.name != "README.md"]
    assert [name for name in names if f"({name})" not in readme] == []
