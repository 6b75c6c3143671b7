"""What is served from the store, what is not, and what the commands say about it."""

import json
import os
import shutil

import pytest
from support.sources import LIBRARY, kernel

from bench import tools

SIMPLE = "#include <value.h>\n__global__ void k(int* p) { *p = VALUE; }\n"


@pytest.fixture
def built(lab):
    lab.write("inc/value.h", "#define VALUE 1\n")
    lab.write("a.cu", SIMPLE)
    assert lab.cukiln("-I. -Iinc -ptx a.cu").log["outcome"] == "compiled"
    return lab


def test_a_touched_file_and_an_undone_edit_still_hit(built):
    for text, outcome in ((SIMPLE, "hit"), (SIMPLE + "int x;\n", "compiled"), (SIMPLE, "hit")):
        built.write("a.cu", text)
        assert built.cukiln("-I. -Iinc -ptx a.cu").log["outcome"] == outcome
    stats = built.stats()
    assert (stats["hits"], stats["compiled"], stats["passthrough"]) == (2, 2, 0)


def test_explain_names_the_cause_of_a_miss(built):
    def explained(arguments="-I. -Iinc -ptx a.cu", **options):
        built.cukiln(arguments, **options)
        return built.command("explain").out

    assert "a.cu has not been compiled" in built.command("explain").out
    assert "outcome  hit" in explained()
    built.write("inc/value.h", "#define VALUE 2\n")
    assert "because  inc/value.h changed" in explained()
    built.write("value.h", "#define VALUE 3\n#if __has_include(<more.h>)\nint more;\n#endif\n")
    assert "because  ./value.h appeared" in explained()
    built.write("more/more.h", "")
    assert "the variable CPATH changed" in explained(env={"CPATH": "more"})
    built.write("a.cu", SIMPLE + "int x = X;\n")
    assert "added -DX; removed -Iinc" in explained("-I. -DX -ptx a.cu")
    assert "-E is left to nvcc" in explained("-I. -E a.cu")


def test_explain_knows_each_file_and_stats_counts_the_reasons(built):
    built.write("b.cu", SIMPLE + "int x;\n")
    built.cukiln("-I. -Iinc -ptx b.cu")
    assert "-ptx a.cu" in built.command("explain a.cu").out
    assert "-ptx b.cu" in built.command(f"explain {built.folder}/b.cu", cwd="inc").out
    assert "no compile of c.cu is recorded" in built.command("explain c.cu").err
    before = built.stats()
    assert before["slow_because"] == {"new_command": 2, "new_headers": 1}
    assert "2      the command was new" in built.command("stats --zero").out
    after = built.stats()
    assert (after["compiled"], after["slow_because"]) == (0, {})
    assert after["entries"] == before["entries"]


def test_another_release_serves_nothing_of_this_ones(built):
    """The other one is a copy with another digest of its sources."""
    identity, program = (tools.ROOT / "build/src/identity").read_bytes(), tools.CUKILN.read_bytes()
    assert program.count(identity) == 1
    for name, digest, outcome in (("same", identity, "hit"), ("fixed", identity[::-1], "compiled")):
        copy = built.root / f"cukiln {name}"
        copy.write_bytes(program.replace(identity, digest))
        copy.chmod(0o755)
        run = built.run([copy, "nvcc", "-I.", "-Iinc", "-ptx", "a.cu"])
        assert (run.log["outcome"], run.log["reused"]) == (outcome, [])


def test_a_script_as_the_host_compiler_runs_each_time(lab):
    lab.write("a.cu", "__global__ void k(int* p) { *p = STAMP; }\n")
    lab.script("bin/g++", 'exec /usr/bin/g++ -DSTAMP=$$ "$@"')
    first, second = (lab.cukiln("-ccbin bin/g++ -ptx a.cu").files for _ in range(2))
    assert first != second


def test_the_store_is_private_in_a_folder_that_is_not(lab):
    lab.store.mkdir(mode=0o755)
    lab.write("a.cu", "__global__ void k() {}\n")
    lab.cukiln("-ptx a.cu", umask=0o002)
    assert {path.stat().st_mode & 0o077 for path in lab.store.iterdir()} == {0}


def test_the_compiler_that_is_named_is_the_one_that_runs(lab):
    assert lab.command("nvcc-11.1 --version").status != 0
    lab.script("bin/nvcc_hopper", "echo mine")
    variables = {"PATH": f"{lab.folder}/bin:{lab.env['PATH']}", "CUKILN_NVCC": str(lab.compiler)}
    assert lab.command("nvcc_hopper --version", env=variables).out == "mine\n"


def test_the_key_follows_a_file_of_options(lab):
    lab.write("a.cu", "__global__ void k() {}\n")
    keys = set()
    for level in (3, 0, 3):
        lab.write("ptxas.txt", f"-O{level}\n")
        keys.add(lab.command("key nvcc -cubin -Xptxas --options-file=ptxas.txt a.cu").out)
    assert len(keys) == 2


def test_a_script_that_only_starts_nvcc_depends_on_what_nvcc_reads(lab):
    lab.script("bin/nvcc", f'exec {lab.compiler} "$@"')
    lab.write("a.cu", "#if __has_include(<nvcc>)\nint found;\n#endif\n__global__ void k() {}\n")
    # Also lets the clock tick: nothing is stored from a file that was written in the same tick.
    assert lab.run(["bin/nvcc", "-ptx", "a.cu"]).status == 0
    for outcome, variables in [
        ("compiled", {}),
        ("hit", {"UNRELATED": "1"}),
        ("compiled", {"CPATH": "bin"}),
    ]:
        assert lab.command("bin/nvcc -ptx a.cu", env=variables).log["outcome"] == outcome
    lab.script("bin/nvcc", f'exec {lab.compiler} -Dk=renamed "$@"')
    assert b"renamed" in lab.command("bin/nvcc -ptx a.cu").files["a.ptx"]


def test_a_tool_that_cannot_be_watched_is_not_cached(lab):
    source = (
        '#include <unistd.h>\nint main(int, char** v) { execv(v[0] = (char*)"/usr/bin/g++", v); }\n'
    )
    lab.write("wrapper.cpp", source)
    (lab.folder / "bin").mkdir()
    assert lab.run(["g++", "-static", "wrapper.cpp", "-o", "bin/g++"]).status == 0
    lab.write("a.cu", "__global__ void k() {}\n")
    for _ in range(2):
        run = lab.same_bytes("-ccbin bin/g++ -c a.cu")
        assert run.log["outcome"] == "compiled"
        assert "statically linked" in run.notes


def test_files_that_only_the_assembler_or_a_link_leads_to_are_watched(lab):
    lab.write(
        "a.cu",
        'asm(".data\\nblob: .incbin \\"blob\\"\\n.text");\n#include <value.h>\n'
        'extern "C" char blob;\nint main() { return blob + VALUE; }\n',
    )
    for folder, value in (("one", 10), ("two", 20)):
        lab.write(f"{folder}/value.h", f"#define VALUE {value}\n")
    for target, byte, expected in (("one", 1, 11), ("one", 2, 12), ("two", 2, 22)):
        (lab.folder / "current").unlink(missing_ok=True)
        (lab.folder / "current").symlink_to(target)
        lab.write("blob", bytes([byte]))
        assert lab.cukiln(f"-isystem {lab.folder}/current a.cu").status == 0
        assert lab.run(["./a.out"]).status == expected


def test_a_header_edited_during_the_compile_is_not_stored(lab):
    lab.write("value.h", "#define VALUE 1\n")
    lab.write("a.cu", SIMPLE)
    edit = 'case "$*" in *a.cu*) [ -e done ] || { sed -i s/1/2/ value.h; touch done; };; esac'
    lab.script("bin/g++", f'/usr/bin/g++ "$@" || exit\n{edit}')
    lab.cukiln("-ccbin bin/g++ -I. -ptx a.cu")
    assert b", 2;" in lab.cukiln("-ccbin bin/g++ -I. -ptx a.cu").files["a.ptx"]


def test_stages_are_reused_across_commands(built):
    built.cukiln("-I. -Iinc -cubin a.cu")
    run = built.same_bytes("-I. -Iinc -fatbin a.cu")
    assert (run.log["outcome"], run.log["reused"]) == ("compiled", ["kernel", "snapshot", "stage"])


@pytest.mark.parametrize(
    "outputs", [["a.o"] * 4, ["0.o", "1.o", "2.o", "3.o"]], ids=["same", "own"]
)
def test_equal_compiles_at_once_run_once(lab, outputs):
    lab.write("lib.cuh", LIBRARY)
    lab.write("a.cu", kernel(1))
    for process in [lab.start([tools.CUKILN, "nvcc", "-c", "a.cu", "-o", one]) for one in outputs]:
        assert process.communicate() == (b"", b"")
    assert sorted(line["outcome"] for line in lab.log()) == ["compiled", "hit", "hit", "hit"]
    assert len({(lab.folder / output).read_bytes() for output in outputs}) == 1


def test_the_store_stays_within_its_size_and_keeps_what_is_used(built):
    limit = 3 * built.stats()["bytes"]
    built.env["CUKILN_MAX_SIZE"] = f"{limit >> 10}K"
    for value in range(10):
        built.write("b.cu", SIMPLE + f"int x{value};\n")
        assert built.cukiln(f"-DV={value} -Iinc -ptx b.cu").status == 0
        assert built.stats()["bytes"] <= limit
        assert built.cukiln("-I. -Iinc -ptx a.cu").log["outcome"] == "hit"
    assert built.stats()["evicted"] > 0


def test_a_large_store_loses_its_oldest_entries_in_the_background(built):
    folder = built.store / "entries/00"
    folder.mkdir(exist_ok=True)
    for index in range(300):
        (folder / f"{index:030x}").write_bytes(bytes(1 << 16))
        os.utime(folder / f"{index:030x}", (index, index))
    (built.store / "ledger").unlink()
    built.env["CUKILN_MAX_SIZE"] = "10M"
    built.write("a.cu", SIMPLE + "int x;\n")
    assert built.cukiln("-I. -Iinc -ptx a.cu").log["outcome"] == "compiled"
    stats = built.stats()
    assert stats["bytes"] <= 10 << 20
    kept = sorted(int(path.name, 16) for path in folder.iterdir() if path.name.startswith("0" * 20))
    assert kept == list(range(stats["evicted"], 300))
    assert built.cukiln("-I. -Iinc -ptx a.cu").log["outcome"] == "hit"


def test_clear_and_stop_touch_only_their_own(built):
    (built.store / "notes.txt").write_text("mine")
    assert built.command("stop", env={"CUKILN_DIR": str(built.root / "other")}).status == 0
    assert len(built.stats()["snapshots"]) == 2
    assert built.command("clear").status == 0
    stats = built.stats()
    assert (stats["entries"], stats["snapshots"], stats["compiled"]) == (0, [], 0)
    assert (built.store / "notes.txt").exists()
    assert built.cukiln("-I. -Iinc -ptx a.cu").log["outcome"] == "compiled"


def test_disable_leaves_the_store_alone(lab):
    lab.write("a.cu", "__global__ void k() {}\n")
    run = lab.same_bytes("-ptx a.cu", env={"CUKILN_DISABLE": "1"})
    assert run.log["outcome"] == "passthrough"
    assert not lab.store.exists()


def test_the_default_store_is_the_xdg_cache(lab):
    run = lab.command("stats --json", env={"CUKILN_DIR": "", "XDG_CACHE_HOME": str(lab.root)})
    assert json.loads(run.out)["store"] == str(lab.root / "cukiln")


def test_a_bad_setting_is_named_and_does_not_stop_the_build(built):
    run = built.cukiln("-I. -Iinc -ptx a.cu", env={"CUKILN_MAX_SIZE": "lots"})
    assert (run.status, run.err) == (
        0,
        "cukiln: CUKILN_MAX_SIZE=lots is ignored; give a size such as 20G\n",
    )


def test_doctor_tries_every_method(any_lab):
    run = any_lab.command("doctor")
    verdicts = [line.split()[:2] for line in run.out.splitlines()]
    assert verdicts[:4] == [["ok", part] for part in ("store", "nvcc", "cache", "snapshots")]
    broken = any_lab.command("doctor", env={"CUKILN_NVCC": "/no/nvcc"})
    assert broken.status == 1
    assert "CUKILN_NVCC is /no/nvcc" in broken.out


def test_a_copy_of_the_program_works_alone(built):
    copy = shutil.copy(tools.CUKILN, built.root / "my cukiln")
    built.write("a.cu", SIMPLE + "int x;\n")
    assert built.run([copy, "nvcc", "-I.", "-Iinc", "-ptx", "a.cu"]).log["reused"] == [
        "kernel",
        "snapshot",
    ]
