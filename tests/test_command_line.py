"""Help, completion in real shells, NO_COLOR and --include-dir."""

import os
import pty
import re
import select
import shutil
import sys

import pytest
from support.sources import LIBRARY

from bench import tools


def offers(lab, *words):
    lines = lab.run([tools.CUKILN, "__complete", *words]).out.splitlines()
    return [line.split("\t")[0] for line in lines]


def commands(lab, *above):
    section = lab.run([tools.CUKILN, "help", *above]).out.partition("\nSubcommands:\n")[2]
    for name in re.findall(r"^  (\S+)", section.partition("\n\n")[0], re.MULTILINE):
        yield (*above, name)
        yield from commands(lab, *above, name)


def test_every_command_has_help_with_an_example_of_its_own_options(lab):
    found = list(commands(lab))
    assert {("nvcc",), ("batch",), ("tile", "warm"), ("help",)} <= set(found)
    compilers = [(name,) for name in ("nvcc", "ptxas", "c++", "tileiras")]
    for names in [(), *found]:
        text = lab.run([tools.CUKILN, "help", *names]).out
        if names not in compilers:  # Their --help is the compiler's.
            assert lab.run([tools.CUKILN, *names, "--help"]).out == text
        usage, _, examples = text.partition("\nExample:\n")
        assert examples.startswith(f"  cukiln {' '.join(names)}"), names
        if names not in ((), ("gdb",), *compilers):
            own = re.sub(r" (--|nvcc) .*", "", examples)
            assert set(re.findall(r" (--[\w-]+)", own)) <= set(re.findall(r"--[\w-]+", usage))
    run = lab.command("help tile bake")
    assert (run.status, "bake is not a command" in run.err) == (2, True)


def test_what_is_offered(lab):
    assert offers(lab, "st") == ["stats", "stop"]
    assert offers(lab, "tile", "") == ["print", "compile", "warm"]
    assert offers(lab, "batch", "db.json", "--s") == ["--shard", "--slurm"]
    assert offers(lab, "debug", "--stack", "4K", "--mem") == ["--memory"]
    assert offers(lab, "completion", "") == ["bash", "zsh", "fish"]
    assert offers(lab, "profile", "--view", "stages,hea") == ["stages,headers"]
    # Files, or another program's words.
    for words in ("batch ", "profile --json ", "run -- make --", "debug nvcc --", "/bin/nvcc --"):
        assert offers(lab, *words.split(" ")) == []


SHELLS = {
    "bash": (
        ["bash", "--norc", "--noediting", "-i"],
        "set -o emacs; source <(cukiln completion bash)",
    ),
    "zsh": (
        ["zsh", "-fi"],
        "bindkey -e; autoload compinit; compinit -uD; source <(cukiln completion zsh)",
    ),
    "zsh from fpath": (
        ["zsh", "-fi"],
        "cukiln completion zsh > _cukiln; fpath+=$PWD; bindkey -e; autoload compinit; compinit -uD",
    ),
    "fish": (["fish", "--no-config", "-i"], "cukiln completion fish | source"),
}


@pytest.mark.parametrize(
    "name", ["bash", *(pytest.param(name, marks=pytest.mark.full) for name in list(SHELLS)[1:])]
)
def test_the_tab_key(lab, name):
    command, start = SHELLS[name]
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is missing: run scripts/setup --full")
    lab.write("sweep.json", "[]")
    variables = {
        "PATH": f"{tools.CUKILN.parent}:{lab.env['PATH']}",
        "HOME": str(lab.root),
        "TERM": "xterm",
    }
    ours, theirs = pty.openpty()
    # The shell opens the terminal itself, so that it becomes its controlling one.
    shell = lab.start(
        ["sh", "-c", f'exec "$@" <>{os.ttyname(theirs)} >&0 2>&0', "sh", *command],
        env=variables,
        start_new_session=True,
    )

    def after_typing(keys):
        os.write(ours, keys.encode() + b"\r")
        seen = b""
        while not (found := re.search(rb"<<(.*)>>", seen)):
            assert select.select([ours], [], [], 60)[0], seen
            seen += os.read(ours, 4096)
        return found[1].decode()

    try:
        show = 'printf "<%s%s>%s\\n" "<" "$*" ">"'
        lab.script("show", show)
        after_typing(f"{start}; ./show")
        for typed, expected in (
            ("tile com", "tile compile"),
            ("batch --sl", "batch --slurm"),
            ("batch swe", "batch sweep.json"),
            ("profile --view=hea", "profile --view=headers"),
        ):
            assert after_typing(f"cukiln {typed}\t\x01./show ") == f"cukiln {expected}"
    finally:
        shell.kill()
        shell.communicate()
        os.close(ours)
        os.close(theirs)


def on_a_terminal(lab, no_color):
    spawn = [sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])"]
    variables = {"TERM": "xterm", "NO_COLOR": no_color}
    return lab.run([*spawn, tools.CUKILN, "nvcc", "-ptx", "a.cu"], env=variables)


@pytest.mark.parametrize("last_line", ["", pytest.param("oops", marks=pytest.mark.full)])
def test_no_color_reaches_the_compilers_and_is_not_undone_by_the_store(lab, last_line):
    lab.write("a.cu", f"#warning careful\n__global__ void k() {{ int unused; }}\n{last_line}\n")
    for value in ("", "1"):
        shown = on_a_terminal(lab, value).out
        assert "careful" in shown and "never referenced" in shown
        assert ("\x1b[" in shown) == (not value), shown


@pytest.mark.full
def test_no_color_is_not_undone_by_a_snapshot(lab):
    lab.write("lib.cuh", LIBRARY)
    for index, value in enumerate(("", "", "", "1", "1", "1", "")):
        lab.write("a.cu", f'#include "lib.cuh"\n__global__ void k() {{ int unused{index}; }}\n')
        run = on_a_terminal(lab, value)
        assert "never referenced" in run.out and ("\x1b[" in run.out) == (not value)
        assert index not in (2, 5) or "snapshot" in run.log["reused"]


def test_include_dir_in_a_checkout_and_for_a_lone_copy(lab):
    assert lab.command("--include-dir").out == f"{tools.ROOT / 'include'}\n"
    run = lab.run([shutil.copy(tools.CUKILN, lab.folder), "--include-dir"])
    assert (run.status, run.out, "has no cukiln headers" in run.err) == (1, "", True)
