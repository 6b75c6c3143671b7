"""Running `cukiln profile` and reading what it writes."""

import json
import subprocess
from collections import Counter

from bench import tools

FIXTURES = tools.ROOT / "tests/fixtures"

# An instantiation whose cost grows with N, and that the optimiser has little to do with.
HEAVY_HEADER = """#pragma once
namespace heavy {
template <int Seed, int Low> struct Leaf { static constexpr int size = 1; };
template <int Seed, int Low, int High> __device__ constexpr auto count() {
  if constexpr (High - Low == 1) return Leaf<Seed, Low>::size;
  else return count<Seed, Low, (Low + High) / 2>() + count<Seed, (Low + High) / 2, High>();
}
template <int N> __device__ __forceinline__ void work(float* p) { *p += count<N, 0, N>(); }
}
"""


def import_log(content, *options):
    """The profile of a log on standard input, and the summary."""
    done = subprocess.run(
        [tools.CUKILN, "profile", *options, "--json", "-", "--from", "-"],
        input=content if isinstance(content, bytes) else content.encode(),
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), done.stderr.decode()


def profile(lab, command, options="", **run_options):
    run = lab.command(f"profile {options} --json ../profile.json -- {command}", **run_options)
    return run, json.loads((lab.root / "profile.json").read_text())


def view(data, key):
    return {row["name"]: row for row in data["views"][key]}


def self_time_by_kind(data):
    seconds = Counter()
    for row in data["rows"]:
        seconds[row["kind"]] += row["self_seconds"]
    return seconds


def adds_up(data):
    named = sum(row["self_seconds"] for row in data["rows"]) - data["parallel_seconds"]
    return abs(named + data["unattributed_seconds"] - data["total_seconds"]) < 1e-3


def chrome_trace(events):
    """From (name, detail, start, duration), in microseconds."""
    events = [
        {
            "ph": "X",
            "pid": 1,
            "tid": 0,
            "name": name,
            "args": {"detail": detail},
            "ts": ts,
            "dur": dur,
        }
        for name, detail, ts, dur in events
    ]
    return json.dumps({"traceEvents": events})
