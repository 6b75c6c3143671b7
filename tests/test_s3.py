"""The shared store on S3. AWS's own host names are checked in unit/s3_test.cpp, with no request."""

import hmac
import itertools
import os
import random
import signal
from pathlib import Path

import pytest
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

from bench import servers, tools

full = pytest.mark.full

NO_KEYS = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
BUCKETS = (f"bucket-{number}" for number in itertools.count())


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    if not servers.MINIO:
        pytest.skip("MinIO is missing: run scripts/setup --full, with micromamba")
    server = servers.Minio(tmp_path_factory.mktemp("minio"))
    server.start()
    yield server
    server.kill()


@pytest.fixture
def team(tmp_path):
    for team in open_team(tmp_path, tools.default_nvcc()):
        team.set(CUKILN_SNAPSHOT_MEMORY="0", CUKILN_REMOTE_PAUSE="600")
        team.write("a.cu", source(1111))
        yield team


@pytest.fixture
def bucket(team, minio):
    name = next(BUCKETS)
    minio.ask("PUT", f"/{name}")
    team.set(CUKILN_REMOTE=f"s3://{name}/cuda", **minio.variables())
    return name


def is_fetched(lab, **variables):
    lab.command("clear")
    log = compiled(lab, **variables).log
    return log["outcome"] == "hit" and log["remote"]


@full
@pytest.mark.parametrize("prefix", ["", "/ann@work/c++ 20=ü%2F~/"])
def test_a_second_machine_gets_nvccs_bytes(team, minio, bucket, prefix):
    team.set(CUKILN_REMOTE=f"s3://{bucket}{prefix}")
    upload(team.first, "-c -lineinfo @/a.cu")
    run = team.second.same_bytes(f'-c -lineinfo "{team.second.folder}/a.cu"')
    assert (run.log["outcome"], run.log["remote"]) == ("hit", True)
    assert {key[:-64] for key in minio.keys(bucket)} == {f"{prefix[1:]}ac/"}
    for lab in team.labs:
        assert_no_trace_of_the_secret(lab)


@full
def test_an_entry_of_megabytes_goes_there_and_back(team, minio, bucket):
    text = random.Random(1).randbytes(1_500_000).hex()
    team.write("a.cu", f'extern const char text[] = "{text}";\n')
    made = upload(team.first, "-c a.cu")
    assert max(len(minio.ask("GET", f"/{bucket}/{key}")) for key in minio.keys(bucket)) > 1 << 20
    run = team.second.cukiln("-c a.cu")
    assert run.log["remote"] and len(run.files["a.o"]) == len(made.files["a.o"])


@full
def test_a_profile_gives_the_keys_the_region_and_the_server(team, minio, bucket):
    upload(team.first, PTX)
    lab, session = team.second, minio.session(bucket, "s3:GetObject", "s3:ListBucket")
    lab.env = {name: value for name, value in lab.env.items() if not name.startswith("AWS_")}
    folder = lab.root / ".aws"
    folder.mkdir()
    lines = ["\ufeff[default]", "aws_access_key_id=a", "aws_secret_access_key=b", "", "[ci]"]
    lines += [f"{name.lower()} = {value}" for name, value in session.items()]
    (folder / "credentials").write_text("\r\n".join(lines))
    # The bucket is in the host's name, which the proxy is given and nobody looks up.
    (folder / "config").write_text(
        f"[default]\nregion = {minio.REGION}\nendpoint_url = {minio.url}\n"
        f"[profile ci]\nregion = {minio.REGION}\nservices = own\n"
        "s3 =\n  addressing_style = virtual\n"
        f"[services own]\ns3 =\n  endpoint_url = http://localhost:{minio.port}\n"
    )
    assert "InvalidAccessKeyId" in compiled(lab).notes
    assert is_fetched(lab, AWS_PROFILE="ci")


@full
def test_cukilns_settings_come_before_awss(team, minio, bucket):
    upload(team.first, PTX)
    text = f'[remote]\nendpoint = "{minio.url}"\nregion = "{minio.REGION}"\n'
    settings = team.second.write("settings.toml", text)
    other = {"AWS_ENDPOINT_URL": f"{minio.url}/other", "AWS_REGION": "us-west-2"}
    assert is_fetched(team.second, CUKILN_SETTINGS=str(settings), **other)


@full
def test_a_session_writes_and_one_that_only_reads_goes_on_reading(team, minio, bucket):
    team.first.env |= minio.session(bucket, "s3:GetObject", "s3:PutObject", "s3:ListBucket")
    team.second.env |= minio.session(bucket, "s3:GetObject", "s3:ListBucket")
    upload(team.first, PTX)
    compiled(team.second, 2222, CI="1")
    assert "s3:PutObject" in remote_stats(team.second)["paused"]
    assert compiled(team.second).log["remote"]
    assert len(minio.keys(bucket)) == 3
    assert "check the credentials" in compiled(team.first, 3333, AWS_SESSION_TOKEN="s3cret").notes
    assert_no_trace_of_the_secret(team.first)


@full
def test_a_public_bucket_is_read_without_keys_and_never_written(team, minio, bucket):
    upload(team.first, PTX)
    lab = team.second
    assert "give keys, or allow everyone s3:GetObject" in compiled(lab, **NO_KEYS).notes
    minio.allow_everyone(bucket, "s3:GetObject", "s3:PutObject")
    assert is_fetched(lab, **NO_KEYS)
    assert is_fetched(lab, CUKILN_REMOTE_ANONYMOUS="1", AWS_SECRET_ACCESS_KEY="wrong")
    compiled(lab, 2222, CI="1", **NO_KEYS)
    assert len(minio.keys(bucket)) == 3
    assert is_fetched(lab, CUKILN_REMOTE=f"{minio.url}/{bucket}/cuda")


@full
@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "s3cret2"}, "SignatureDoesNotMatch; check the credentials"),
        ({"AWS_REGION": "us-west-2"}, "AWS_REGION to the bucket's"),
        ({"CUKILN_REMOTE": "s3://no-such-bucket"}, "create the bucket"),
    ],
)
def test_a_mistake_is_named_and_its_correction_counts_at_once(team, bucket, variables, cause):
    upload(team.first, PTX)
    assert cause in compiled(team.second, 2222, **variables).notes
    assert "left alone" in compiled(team.second, 3333, **variables).notes
    assert compiled(team.second).log["remote"]
    assert_no_trace_of_the_secret(team.second)


@full
def test_an_object_that_the_team_did_not_sign_is_refused(team, minio, bucket):
    team.set(CUKILN_REMOTE_KEY=TEAM_KEY)
    upload(team.first, PTX)
    assert is_fetched(team.second)
    for key in minio.keys(bucket):
        data = minio.ask("GET", f"/{bucket}/{key}")
        start = data.index(b"CKLR") + 8
        entry = data[start + 32 :]
        minio.ask(
            "PUT", f"/{bucket}/{key}", data[:start] + hmac.digest(b"", entry, "sha256") + entry
        )
    team.second.command("clear")
    assert "not signed with the team key" in compiled(team.second).notes


@full
def test_a_frozen_server_costs_one_wait(team, minio, bucket):
    os.kill(minio.process.pid, signal.SIGSTOP)
    try:
        team.set(CUKILN_REMOTE_TIMEOUT="0.5")
        assert "no answer within 0.5 s" in compiled(team.first).notes
        assert "left alone" in compiled(team.first, 2222).notes
    finally:
        os.kill(minio.process.pid, signal.SIGCONT)


@full
def test_doctor_says_where_it_asked_and_as_whom(team, minio, bucket):
    way = f"s3://{bucket}/cuda ({minio.url}/{bucket}/cuda, with the keys of AWS_ACCESS_KEY_ID)"
    assert f"ok      remote     {way}\n" in team.first.command("doctor").out
    text = team.first.command("doctor", env=NO_KEYS).out
    assert f"remote     s3://{bucket}/cuda: GET gave AccessDenied" in text
    assert "ok      remote" not in text


@full
def test_a_snapshot_does_not_keep_the_keys(team, bucket):
    lab = team.first
    del lab.env["CUKILN_SNAPSHOT_MEMORY"]
    for value in (1111, 2222):
        compiled(lab, value, CI="1")
    snapshots = lab.stats()["snapshots"]
    assert snapshots
    for snapshot in snapshots:
        assert b"s3cret" not in Path(f"/proc/{snapshot['pid']}/environ").read_bytes()


def refuses(status, code):
    body = f"<Error><Code>{code}</Code><Token-0>s3cret</Token-0></Error>"
    return says(f"HTTP/1.0 {status} -\r\n\r\n{body}".encode())


def use_script(team, url):
    team.set(CUKILN_REMOTE="s3://bucket", AWS_ENDPOINT_URL=url, CI="1")
    team.set(AWS_ACCESS_KEY_ID="id", AWS_SECRET_ACCESS_KEY="s3cret", AWS_SESSION_TOKEN="s3cret")
    team.set(https_proxy=url, no_proxy="127.0.0.1")


def test_a_bucket_that_hides_what_is_absent_is_still_used(team):
    """As AWS does without s3:ListBucket. It also wants each x-amz- header signed."""
    objects, signed_headers = {}, set()

    def answer(handler):
        signed_headers.add(handler.headers["Authorization"].split(", ")[1])
        if handler.command == "PUT":
            objects[handler.path] = handler.body
        if handler.path not in objects:
            return refuses(403, "AccessDenied")(handler)
        return says(b"HTTP/1.0 200 OK\r\n\r\n" + objects[handler.path])(handler)

    with scripted_server(answer) as (url, _):
        use_script(team, url)
        assert "s3:ListBucket" in compiled(team.first).notes
        assert compiled(team.second).log["remote"]
    assert signed_headers == {
        "SignedHeaders=content-type;host;x-amz-content-sha256;x-amz-date;x-amz-security-token"
    }
    assert remote_stats(team.first)["failures"] == 0
    assert_no_trace_of_the_secret(team.first)


@full
@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (400, "ExpiredToken", "session may have ended"),
        (301, "PermanentRedirect", "AWS_REGION to the bucket's"),
        (403, "RequestTimeTooSkewed", "clock"),
        (500, "s3cret", "GET gave status 500"),
    ],
)
def test_awss_refusals_are_explained_but_not_repeated(team, status, code, cause):
    with scripted_server(refuses(status, code)) as (url, methods):
        use_script(team, url)
        assert cause in compiled(team.first).notes
        assert methods == ["GET"]
    assert_no_trace_of_the_secret(team.first)
