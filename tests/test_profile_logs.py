"""`cukiln profile --from`, on real tools' output, as saved and as pasted."""

import gzip
import json
import re
import subprocess

import pytest
from support.profiles import FIXTURES, chrome_trace, import_log, view

EXPECTED = json.loads((FIXTURES / "timing/expected.json").read_text())


def text_of(name):
    content = (FIXTURES / "timing" / name).read_bytes()
    return (gzip.decompress(content) if name.endswith(".gz") else content).decode()


def close(value):
    return value if value is None else pytest.approx(value, rel=0.005, abs=0.0002)


def each_line(change):
    return lambda text: "".join(change(i, line) + "\n" for i, line in enumerate(text.splitlines()))


MANGLINGS = {
    "as it is": lambda text: text,
    "gzip": lambda text: gzip.compress(text.encode()),
    "BOM and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CI times": each_line(lambda i, line: f"2026-03-01T10:{i % 60:02}:07.{i:07}Z {line}"),
    "container steps": each_line(lambda i, line: f"#12 {9 + i / 8:.3f} {line}"),
    "ranks": each_line(lambda i, line: f"[rank0]:{line}"),
    "logger": each_line(lambda i, line: f"2026-03-01 10:00:00,{i % 1000:03} [INFO] | {line}"),
    "colours": each_line(lambda i, line: f"\x1b[1;32m{line}\x1b[0m\x1b[K"),
    "other output": each_line(lambda i, line: f"[{i}/9] Building a.o: 50% (3 of 6)\n{line}"),
    "collapsed spaces": lambda text: re.sub(r"[ \t]+", " ", text),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_every_format_however_it_was_saved(name):
    expected = EXPECTED[name]
    for how, mangle in MANGLINGS.items():
        data, _ = import_log(mangle(text_of(name)))
        top = data["rows"][0]
        assert "+".join(data["formats"]) == expected["format"], how
        assert data["total_seconds"] == close(expected["total_seconds"]), how
        assert data["unattributed_seconds"] == close(expected["unattributed_seconds"]), how
        assert top["name"] == expected["top"]["name"], how
        assert top["self_seconds"] == close(expected["top"]["seconds"]), how


@pytest.mark.parametrize("name", EXPECTED)
def test_a_log_that_is_cut_short_gives_what_it_has(name):
    text = text_of(name)
    whole, _ = import_log(text)
    cut = text[: len(text) * 9 // 10]
    for content in (cut, gzip.compress(cut.encode())[:-8]):
        data, _ = import_log(content)
        assert data["rows"] and data["total_seconds"] > 0
        if "ninja" not in name:  # There, a cut may leave an earlier and longer build.
            assert data["total_seconds"] <= whole["total_seconds"] * 1.05


def test_rows_are_unmerged_and_views_are_merged():
    data, _ = import_log(text_of("mlir-tree-wall.txt"))
    assert sum(row["name"] == "Canonicalizer" for row in data["rows"]) == 2
    assert data["views"]["passes"][0]["name"] == "Canonicalizer"
    assert data["views"]["passes"][0]["self_seconds"] == close(0.1464)


def test_a_fragment_gets_its_total_from_percentages_and_its_rest_an_inference():
    data, summary = import_log(
        "0.2000 ( 0.2%) 0.2000 ( 0.2%) ConvertTritonGPUToLLVM\n"
        "0.0500 ( 0.0%) 0.0500 ( 0.1%) (A) DominanceInfo\n"
        "100.0000 ( 91.0%) 90.0000 ( 90.0%) Rest\n"
    )
    assert (data["total_seconds"], data["unattributed_seconds"]) == (100, 90)
    assert data["rows"][0]["self_seconds"] == close(0.15)
    assert "Inference: Rest (90.00 s) is most likely LLVM translation and optimisation" in summary
    assert "cukiln profile -- python" in " ".join(summary.split())


def test_a_small_rest_gets_no_inference_and_elided_rows_are_not_rest():
    data, summary = import_log(
        "  ----Wall Time----  ----Name----\n    ...\n   7.0000 ( 70.0%)  Lower\n    ...\n"
        "   0.0100 (  0.1%)  Rest\n  10.0000 (100.0%)  Total\n  3 function calls in 9.0 seconds\n"
    )
    assert (data["total_seconds"], data["unattributed_seconds"]) == (10, 0.01)
    assert "Inference" not in summary


def test_several_files_and_several_formats_in_one_file_add_up(lab):
    names = ["gcc12-time-report.txt", "mlir-tree.json", "ptxas-verbose.txt", "nvcc-time.csv"]
    total = sum(EXPECTED[name]["total_seconds"] for name in names)
    for name in names:
        lab.write(f"a folder/{name}", text_of(name))
    run = lab.command("profile --json - --from " + " ".join(f"'a folder/{name}'" for name in names))
    assert json.loads(run.out)["total_seconds"] == close(total)
    together, _ = import_log("".join(map(text_of, names)))
    assert together["total_seconds"] == close(total) and len(together["formats"]) == 4


def test_ninja_gives_a_critical_path():
    data, summary = import_log(text_of("v5.ninja_log"))
    assert [step["name"] for step in data["critical_path"]] == [
        "obj/sort.cpp.o",
        "obj/tile.cu.o",
        "bin/demo app",
    ]
    assert "Critical path" in summary


def test_recursion_counts_once_in_a_total():
    activity = "Instantiating Template Function"
    data, _ = import_log(
        chrome_trace([(activity, "a::f [a::f<1>()]", 2, 4), (activity, "a::f [a::f<2>()]", 0, 10)])
    )
    family = view(data, "families")["a::f"]
    assert (family["self_seconds"], family["total_seconds"], family["count"]) == (1e-5, 1e-5, 2)
    assert view(data, "instantiations")["a::f<2>()"]["self_seconds"] == 6e-6


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a timing log"),
        (b"epoch 3 loss 0.52 (12%) better than before\n", "not a timing log"),
        (b"int main() { return 0; }\n", "not a timing log"),
        (b'{"name": "a package", "scripts": [{"name": "x"}]}', "not a timing log"),
        (bytes(range(256)) * 50, "not a timing log"),
        (b"\x1f\x8b\x08 damaged", "gzipped"),
        (b"[{" + b'"a":[{' * 100_000, "nests more than 256"),
        (b'{"total_seconds": 1, "version": 99}', "newer cukiln"),
        (b'{"total_seconds": "long", "rows": []}', "damaged profile"),
    ],
    ids=range(9),
)
def test_what_is_no_log_is_refused_by_name(lab, content, message):
    lab.write("some file", content)
    run = lab.command("profile --json out.json --from 'some file'")
    assert (run.status, run.files) == (2, {})
    assert "some file: " in run.err and message in run.err


def test_a_trace_after_quoted_source_and_on_the_calendars_clock():
    trace = chrome_trace([("Source", "a.h", 1.798e15 + start, 1e6) for start in (0, 2e6)])
    data, _ = import_log(f'a.cpp: warning\n    5 | int main() {{\n  x = {{"a"}};\n{trace}')
    assert (data["total_seconds"], data["unattributed_seconds"]) == (3, 1)


def test_the_host_compilers_own_reports(lab):
    lab.write("a.cpp", "#include <vector>\nint f() { return std::vector<int>(3).size(); }\n")
    report = subprocess.run(
        ["g++", "-O2", "-ftime-report", "-c", "a.cpp"], cwd=lab.folder, capture_output=True
    ).stderr
    data, _ = import_log(report)
    assert data["formats"] == ["gcc-time-report"] and data["total_seconds"] > 0
