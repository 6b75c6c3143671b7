"""The TOML file that gives the variables their defaults."""

import json
import re
import sys

import pytest

from bench import tools

FILE = "home/.config/cukiln/settings.toml"


@pytest.fixture
def home(lab):
    for name in ("CUKILN_SETTINGS", "XDG_CONFIG_HOME"):
        lab.env.pop(name, None)
    lab.env["HOME"] = str(lab.folder / "home")
    return lab


def test_a_file_as_windows_saves_it_is_read_and_variables_override_it(home):
    home.write(FILE, b'\xef\xbb\xbfmax_size = "3M" # small\r\n[snapshot]\r\nmemory = "4K"\r\n')
    assert (home.stats()["max_bytes"], home.stats()["max_snapshot_bytes"]) == (3 << 20, 4096)
    for value, expected in (("5M", 5 << 20), ("", 10 << 30)):
        home.env["CUKILN_MAX_SIZE"] = value
        assert (home.stats()["max_bytes"], home.stats()["max_snapshot_bytes"]) == (expected, 4096)


def test_where_the_file_is(home):
    for size, name in enumerate((FILE, "x d g/cukiln/settings.toml", "chosen.toml"), 1):
        home.write(name, f"max_size = '{size}M'")
    assert home.stats()["max_bytes"] == 1 << 20
    home.env["XDG_CONFIG_HOME"] = str(home.folder / "x d g")
    assert home.stats()["max_bytes"] == 2 << 20
    home.env["CUKILN_SETTINGS"] = "chosen.toml"
    assert home.stats()["max_bytes"] == 3 << 20
    inner = home.command(f"run -- sh -c 'cd / && {tools.CUKILN} stats'")
    assert (inner.err, "of 3.0 MiB" in inner.out) == ("", True)
    home.env["CUKILN_SETTINGS"] = "lost.toml"
    assert "lost.toml: No such file or directory; its settings are" in home.command("stats").err


def test_config_gives_each_value_and_its_origin(home):
    path = home.write(FILE, "jobs = 3\nlog = '$SCRATCH/log'\nexact = true\n")
    del home.env["CUKILN_LOG"]
    run = home.command("config --json", env={"CUKILN_EXACT": "0", "SCRATCH": "/scratch"})
    shown = {key: (row["value"], row["origin"]) for key, row in json.loads(run.out).items()}
    assert shown["jobs"] == ("3", f"{path}:1")
    assert shown["log"] == ("/scratch/log", f"{path}:2")
    assert shown["exact"] == ("0", "CUKILN_EXACT")
    assert shown["max_size"] == ("10G", "default")


def test_a_compile_and_the_library_follow_the_file(home):
    home.script("home/my nvcc", "echo chosen")
    home.write(FILE, 'nvcc = "~/my nvcc"\ndisable = true\n')
    run = home.cukiln("-c a.cu")
    assert (run.out, run.log["reason"]) == ("chosen\n", "CUKILN_DISABLE is set")
    home.write(FILE, 'tileiras = "lost"\n')
    script = "import cukiln; cukiln.tileiras_fingerprint()"
    run = home.run([sys.executable, "-c", script], env={"PYTHONPATH": str(tools.ROOT / "python")})
    assert ".config/cukiln/lost" in run.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("max_sise = 1", ":2: max_sise is ignored; there is no such setting"),
        ("hook_record = 'x'", ":2: hook_record is ignored; there is no such setting"),
        ("exact = 'perhaps'", ":2: exact is ignored; give 1 or 0"),
        ("snapshot_memory = 40", ":2: snapshot_memory is ignored; give a unit, as in 40G"),
        ("log = '$NOT_SET/log'", "NOT_SET is not set"),
        ("jobs = [1]", ":2: jobs is ignored; give one string, number"),
        ("log = 3", ":2: log is ignored; give a path"),
        ('log = "a\\u0000b"', ":2: log is ignored; it holds a NUL"),
        ("plumbing = [1]", ":2: plumbing is ignored; give a list of patterns"),
        ("step_into = 'a'\nstep.into = 'b'", "step_into is ignored; it is given twice"),
        ("a." * 8000 + "a = 1", ":2: a_a is ignored"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_key_is_named_and_the_others_hold(home, line, message):
    home.write(FILE, f"max_size = '7M'\n{line}\n")
    run = home.command("stats")
    assert (run.status, "of 7.0 MiB" in run.out) == (0, True)
    assert message in run.err and run.err.count("\n") == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\nmax_size = 20G", "settings.toml:2: the file is ignored, since it is not TOML"),
        ("größe = 1", "is not TOML"),
        ("[[[", "is not TOML"),
        ("a = " + "[" * 10_000, "is not TOML"),
        ("exact = true".encode("utf-16"), "save it as UTF-8"),
        ("#" * 20_000, "holds more than 16.0 KiB"),
    ],
    ids=["unquoted", "letter", "brackets", "deep", "UTF-16", "large"],
)
def test_a_bad_file_does_not_stop_a_compile(home, content, message):
    home.write(FILE, content)
    run = home.cukiln("--version")
    assert (run.status, "release" in run.out) == (0, True)
    assert message in run.err


def test_a_secret_reaches_neither_a_message_nor_a_users_program(home):
    home.write(FILE, "remote_token = 'swordfish'\njobs = 3\n")
    home.write("db.json", '[{"directory": ".", "file": "x", "arguments": ["env"]}]')
    home.write("show.c", '#include <stdlib.h>\nint main() { return system("env"); }\n')
    for way in ("run -- env", "profile -- env", "batch db.json", "nvcc --run show.c", "config"):
        run = home.command(way)
        assert re.search("jobs *=? *3", run.out + run.err, re.IGNORECASE), way
        assert "swordfish" not in run.out + run.err, way
    home.write(FILE, "\nremote_token = 99999999999999999999\n")
    run = home.command("stats")
    assert "settings.toml:2: the file is ignored" in run.err and "9999" not in run.err


def test_each_variable_in_the_manuals_tables_is_a_key(home):
    pages = "\n".join(page.read_text() for page in (tools.ROOT / "docs").glob("*.md"))
    names = set(re.findall(r"^\|[^\n]*?`CUKILN_(\w+)(?:=\w+)?` \|", pages, re.MULTILINE))
    assert {"DIR", "EXACT", "DEBUG_STACK"} <= names
    home.write(
        FILE,
        "".join(f'{name.lower()} = ""\n' for name in names - {"SETTINGS", "PROGRAM", "KERNELS"}),
    )
    assert home.command("stats").err == ""
