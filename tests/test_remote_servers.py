"""Servers, credentials and signatures, and what a server's trouble costs."""

import base64
import hashlib
import hmac
import os
import shutil
import signal
import subprocess
import sys
import threading
import time

import pytest
from support.lab import wait_until
from support.remote import (
    PTX,
    TEAM_KEY,
    assert_no_trace_of_the_secret,
    compiled,
    says,
    scripted_server,
    source,
)
from support.team import open_team, remote_stats, upload

from bench import tools

full = pytest.mark.full

SECRET = "s3cret/p@ss"
IN_URL = "s3cret%2Fp@ss"


@pytest.fixture
def team(tmp_path):
    for team in open_team(tmp_path, tools.default_nvcc()):
        team.set(CUKILN_SNAPSHOT_MEMORY="0")
        team.write("a.cu", source(1111))
        yield team


def password_file(team):
    digest = base64.b64encode(hashlib.sha1(SECRET.encode()).digest()).decode()
    (team.root / "users").write_text(f"ann:{{SHA}}{digest}\n")
    return f"auth_basic store; auth_basic_user_file {team.root}/users;"


@pytest.mark.parametrize(
    "kind",
    ["password", *(pytest.param(kind, marks=full) for kind in ("token", "valkey", "valkey user"))],
)
def test_credentials_are_used_and_never_shown(team, kind):
    if kind == "password":
        url = (
            team.serve("nginx", password_file(team)).url.replace("//", f"//ann:{IN_URL}@") + "/a/b/"
        )
    elif kind == "token":
        url = team.serve(
            "nginx", f'if ($http_authorization != "Bearer {SECRET}") {{ return 401; }}'
        ).url
        team.set(CUKILN_REMOTE_TOKEN=SECRET)
    elif kind == "valkey":
        url = (
            team.serve("valkey", ["--requirepass", SECRET]).url.replace("//", f"//:{IN_URL}@")
            + "/3"
        )
    else:
        users = [
            "--requirepass",
            "other",
            "--user",
            "ann",
            "on",
            f">{SECRET}",
            "~cukiln:*",
            "+get",
            "+set",
        ]
        url = team.serve("valkey", users).url.replace("redis://", f"valkey://ann:{IN_URL}@") + "/0"
    team.set(CUKILN_REMOTE=url)
    upload(team.first, PTX)
    assert compiled(team.second).log["outcome"] == "hit"
    wrong = {
        name: value.replace("s3cret", "s3cret2")
        for name, value in team.second.env.items()
        if "s3cret" in value
    }
    assert "check the credentials" in compiled(team.second, 2222, **wrong).notes
    for lab in team.labs:
        assert_no_trace_of_the_secret(lab)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("ann:s3cret@127.0.0.1", "starts with http://"),
        ("http://ann:s3cret", "port is not a number"),
        ("http://127.0.0.1/?token=s3cret", "CUKILN_REMOTE_TOKEN"),
        ("rediss://:s3cret@127.0.0.1", "TLS is not supported"),
        ("redis://127.0.0.1/s3cret", "number of a database"),
    ],
)
def test_a_bad_address_is_explained_but_not_repeated(lab, url, cause):
    run = lab.cukiln("--version", env={"CUKILN_REMOTE": url})
    assert run.status == 0
    assert "CUKILN_REMOTE is ignored" in run.err
    assert cause in run.err
    assert "s3cret" not in run.err


@full
def test_https_checks_the_certificate(team):
    key, certificate = team.root / "key.pem", team.root / "certificate.pem"
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=store"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(request, check=True, capture_output=True)
    team.serve("nginx", f"ssl_certificate {certificate}; ssl_certificate_key {key};", tls=True)
    assert "CUKILN_REMOTE_CA" in compiled(team.first, 2222).notes
    team.set(CUKILN_REMOTE_CA=str(certificate))
    team.first.write("a.cu", source(1111))
    upload(team.first, PTX)
    assert compiled(team.second).log["outcome"] == "hit"


def test_what_was_fetched_unsigned_is_not_served_once_there_is_a_key(team):
    team.serve()
    upload(team.first, PTX)
    assert compiled(team.second).log["remote"]
    run = compiled(team.second, CUKILN_REMOTE_KEY=TEAM_KEY)
    assert (run.log["outcome"], run.log["reused"]) == ("compiled", [])


@pytest.mark.parametrize("variable", tools.JOB_VARIABLES[:2])
def test_a_job_that_ends_with_its_compile_has_uploaded(team, variable):
    server = team.serve()
    compiled(team.first, **{variable: "1"})
    assert len(server.entries()) == 3 and not team.first.processes()


def test_a_signed_entry_is_checked_and_a_reader_writes_nothing(team):
    server = team.serve()
    key_file = team.second.write("team key", f"\ufeff{TEAM_KEY}\r\n")
    team.first.env["CUKILN_REMOTE_KEY"] = TEAM_KEY
    team.second.env |= {"CUKILN_REMOTE_KEY_FILE": str(key_file), "CUKILN_REMOTE_READ_ONLY": "1"}
    upload(team.first, PTX)
    assert compiled(team.second).log["outcome"] == "hit"

    # Whole and well formed, with the signature that someone without the key could give it.
    for path in server.entries():
        data = path.read_bytes()
        start = data.index(b"CKLR") + 8
        entry = data[start + 32 :]
        assert data[start : start + 32] == hmac.digest(TEAM_KEY.encode(), entry, "sha256")
        path.write_bytes(data[:start] + hmac.digest(b"", entry, "sha256") + entry)
    team.second.command("clear")
    assert "not signed with the team key" in compiled(team.second).notes
    team.second.command("stop")
    assert sum('"PUT ' in line for line in server.requests()) == len(server.entries())


@full
def test_an_unusable_key_never_means_no_key(team):
    server = team.serve()
    assert "fewer than 16" in compiled(team.first, CUKILN_REMOTE_KEY="short").notes
    assert "CUKILN_REMOTE_KEY_FILE" in compiled(team.second, CUKILN_REMOTE_KEY_FILE=SECRET).notes
    assert_no_trace_of_the_secret(team.second)
    broken = team.first.write("settings.toml", f'remote_key = "{TEAM_KEY}"\njobs = two\n')
    for variables in ({"CUKILN_REMOTE_KEY": ""}, {"CUKILN_SETTINGS": str(broken)}):
        team.first.command("clear")
        run = team.first.cukiln(PTX, env=variables)
        assert run.status == 0 and "CUKILN_REMOTE is ignored" in run.err
    for lab in team.labs:
        lab.command("stop")
    assert not server.requests()


def test_the_library_too_needs_a_readable_settings_file(team):
    server = team.serve()
    script = "import cukiln; kernel = cukiln.KernelCompiler('__global__ void k() {}', 'k')\n"
    script += "kernel.target('sm_80').compile()"
    for lab, jobs in ((team.first, "two"), (team.second, "2")):
        settings = lab.write("settings.toml", f'remote_key = "{TEAM_KEY}"\njobs = {jobs}\n')
        variables = {"CUKILN_SETTINGS": str(settings), "PYTHONPATH": str(tools.ROOT / "python")}
        assert lab.run([sys.executable, "-c", script], env=variables).status == 0
        lab.command("stop", env={"CUKILN_REMOTE": ""})
        assert bool(server.requests()) == (jobs == "2")


@full
def test_a_damaged_entry_is_a_miss_and_is_replaced(team):
    server = team.serve()
    upload(team.first, PTX)
    for path in server.entries():
        data = bytearray(path.read_bytes())
        data[-1] ^= 1
        path.write_bytes(data)
        team.second.command("clear")
        assert "damaged" in compiled(team.second).notes
        team.second.command("clear")
        assert compiled(team.second).log["outcome"] == "hit"


@full
def test_an_entry_under_another_name_is_refused(team):
    server = team.serve()
    upload(team.first, PTX)
    old = max(server.entries(), key=lambda path: path.stat().st_size)
    before = set(server.entries())
    team.first.write("a.cu", source(2222))
    upload(team.first, PTX)
    for path in set(server.entries()) - before:
        shutil.copy(old, path)
    assert "damaged" in compiled(team.second, 2222).notes


def trickle(handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
    while not threading.Event().wait(0.02):
        handler.wfile.write(b"x")


def flood(handler):
    handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
    while True:
        handler.wfile.write(bytes(1 << 20))


def dawdle(handler):
    time.sleep(2.1)
    handler.wfile.write(b"HTTP/1.0 404 Not Found\r\n\r\n")


TROUBLE = {
    "trickle": (trickle, "no answer within 1.0 s"),
    "just in time": (dawdle, "to find nothing"),
    "flood": (flood, "larger than"),
    "a web page": (says(b"HTTP/1.0 200 OK\r\n\r\n<html>Please log in</html>"), "damaged"),
    "not HTTP": (says(b"\0\1\2 rubbish\r\n\r\n"), "protocol"),
    "cut short": (says(b"HTTP/1.0 200 OK\r\nContent-Length: 900\r\n\r\nCKLR"), "partial"),
    "an error": (says(b"HTTP/1.0 503 s3cret\r\n\r\ns3cret"), "status 503"),
    "a redirect": (says(b"HTTP/1.0 302 Found\r\nLocation: /other\r\n\r\n"), "not followed"),
}


@pytest.mark.parametrize(
    "case", [name if name == "trickle" else pytest.param(name, marks=full) for name in TROUBLE]
)
def test_a_server_in_trouble_is_asked_once_and_then_left_alone(team, case):
    answer, cause = TROUBLE[case]
    lab = team.first
    with scripted_server(answer) as (url, methods):
        team.set(CUKILN_REMOTE=url, CUKILN_REMOTE_PAUSE="600")
        lab.env["CUKILN_REMOTE_TIMEOUT"] = {"trickle": "1", "just in time": "4"}.get(case, "60")
        assert cause in compiled(lab).notes
        lab.command("stop")
        wait_until(lambda: methods)
        asked = list(methods)
        # Only what looks like a damaged entry is written over.
        assert asked == ["GET"] or case == "a web page"
        assert "left alone for another" in compiled(lab, 2222).notes
        lab.command("stop")
        assert methods == asked
    assert cause in remote_stats(lab)["paused"]
    assert_no_trace_of_the_secret(lab)


@full
@pytest.mark.parametrize("kind", ["nginx", "valkey"])
@pytest.mark.parametrize("state", ["down", "frozen"])
def test_a_real_server_that_stops_is_used_again_after_the_pause(team, kind, state):
    server, lab = team.serve(kind), team.first
    if state == "down":
        server.kill()
    else:
        os.kill(server.process.pid, signal.SIGSTOP)
    lab.env["CUKILN_REMOTE_TIMEOUT"] = "2"
    assert ("connect" if state == "down" else "no answer") in compiled(lab, 2222).notes
    server.kill()
    server.start()
    assert "left alone" in compiled(lab, 3333, CUKILN_REMOTE_PAUSE="600").notes
    assert "shared store" not in compiled(lab, CUKILN_REMOTE_PAUSE="0").notes
    lab.command("stop")
    assert compiled(team.second).log["outcome"] == "hit"
    assert remote_stats(lab)["failures"] == 1


@full
@pytest.mark.parametrize(
    ("kind", "setting", "remedy"),
    [
        ("nginx", "client_max_body_size 100;", "client_max_body_size"),
        ("nginx", "if ($request_method = PUT) { return 507; }", "is full"),
        ("nginx", "if ($request_method = PUT) { return 403; }", "CUKILN_REMOTE_READ_ONLY"),
        ("valkey", ["--maxmemory", "1", "--maxmemory-policy", "noeviction"], "is full"),
    ],
)
def test_a_server_that_takes_no_more_is_still_read(team, kind, setting, remedy):
    team.serve(kind, setting)
    team.set(CUKILN_REMOTE_PAUSE="600")
    upload(team.first, PTX)
    notes = compiled(team.first, 2222).notes
    assert "no uploads for another" in notes
    assert remedy in notes
    assert "left alone" not in notes
    assert remote_stats(team.first)["failures"] == 1


def test_the_build_ends_while_its_upload_hangs(team):
    released = threading.Event()

    def answer(handler):
        if handler.command == "PUT":
            released.wait(120)
        handler.wfile.write(b"HTTP/1.0 %d -\r\n\r\n" % (201 if handler.command == "PUT" else 404))

    lab = team.first
    with scripted_server(answer) as (url, methods):
        lab.env["CUKILN_REMOTE"] = url
        # A pipe such as make hands down: the upload must not keep it open.
        reader, writer = os.pipe()
        assert lab.cukiln(PTX, pass_fds=[os.dup2(writer, 99)]).log["outcome"] == "compiled"
        for descriptor in (writer, 99):
            os.close(descriptor)
        with open(reader, "rb") as pipe:
            assert pipe.read() == b""
        wait_until(lambda: "PUT" in methods)
        assert remote_stats(lab)["pending_uploads"] == 1
        released.set()
        lab.command("stop")
    stats = remote_stats(lab)
    assert (stats["pending_uploads"], stats["uploads"], stats["failures"]) == (0, 1, 0)


@full
def test_doctor_tries_the_server_and_ends_a_pause(team):
    server, lab = team.serve(), team.first
    server.kill()
    run = lab.command("doctor")
    assert (run.status, f"broken  remote     {server.url}: " in run.out) == (1, True)
    assert remote_stats(lab)["paused"]
    server.start()
    assert f"ok      remote     {server.url}\n" in lab.command("doctor").out
    assert not remote_stats(lab)["paused"]
    assert len(server.entries()) == 1


@full
def test_without_its_second_program_cukiln_compiles_alone(team):
    team.serve()
    copy = shutil.copy(tools.CUKILN, team.root / "cukiln")
    run = team.first.run([copy, "nvcc", *PTX.split()])
    assert (run.status, run.log["outcome"]) == (0, "compiled")
    assert "cukiln-remote is missing" in run.notes


def test_the_launcher_loads_no_network_library():
    needed = subprocess.check_output(["readelf", "-d", tools.CUKILN], text=True)
    assert "libc.so" in needed
    assert not any(name in needed for name in ("curl", "hiredis", "ssl"))
