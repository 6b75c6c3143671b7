"""gcc takes some paths for one file or folder. Stores must tell when that has changed."""

import os
import shutil

import pytest
from support.team import open_team, upload

from bench import tools

KERNEL = "__global__ void k(int* p) { *p = VALUE; }\n"


def equal_headers(lab, are_one):
    """Under `#pragma once`, equal content and an equal time of writing make one file."""
    for folder, value in (("a", 1111), ("b", 2222)):
        lab.write(f"{folder}/value.h", f"#undef VALUE\n#define VALUE {value}\n")
        header = lab.write(f"{folder}/api.h", '#pragma once\n#include "value.h"\n')
        os.utime(header, (1e9, 1e9 + (0 if are_one else value)))
    lab.write("k.cu", '#include "a/api.h"\n#include "b/api.h"\n' + KERNEL)
    return "-ptx k.cu", 1111 if are_one else 2222


def linked_folders(lab, are_one, place=""):
    """An -I folder that is also a system folder loses its place in the search."""
    first = lab.folder / f"{place}x"
    if first.exists():
        first.unlink() if first.is_symlink() else shutil.rmtree(first)
    lab.write(f"{place}y/value.h", "#define VALUE 2222\n")
    lab.write(f"{place}z/value.h", "#define VALUE 1111\n")
    first.symlink_to("z") if are_one else shutil.copytree(first.with_name("z"), first)
    lab.write("k.cu", "#include <value.h>\n" + KERNEL)
    return f'-I"{place}x" -I"{place}y" -isystem "{place}z" -ptx k.cu', 2222 if are_one else 1111


def linked_roots(lab, are_one):
    return linked_folders(lab, are_one, f"{lab.root}/outside/")


cases = pytest.mark.parametrize("arrange", [equal_headers, linked_folders, linked_roots])


@cases
def test_the_local_store(lab, arrange):
    outcomes = []
    for are_one in (False, True, False, True):
        arguments, value = arrange(lab, are_one)
        run = lab.same_bytes(arguments)
        assert f", {value};".encode() in run.files["k.ptx"]
        outcomes.append(run.log["outcome"])
    assert outcomes == ["compiled", "compiled", "hit", "hit"]


@cases
def test_the_shared_store(tmp_path, arrange):
    for team in open_team(tmp_path, tools.default_nvcc()):
        team.serve()
        team.set(CUKILN_SNAPSHOT_MEMORY="0")
        upload(team.first, arrange(team.first, False)[0])
        for are_one, outcome in ((False, "hit"), (True, "compiled")):
            team.second.command("clear")
            assert (
                team.second.same_bytes(arrange(team.second, are_one)[0]).log["outcome"] == outcome
            )
