"""What a settings file adds to a cache hit: python -m bench.settings_file"""

import statistics

from bench import tools, workloads
from bench.harness import Bench

ROUNDS = 500
SETTINGS = """\
# The team's settings.
max_size = "40G"
jobs = 8
step_into = ["*/cute/atom/*", "*/mine/*"]

[snapshot]
memory = "4G"
idle = 600
"""


def main() -> None:
    with Bench(tools.default_nvcc()) as bench:
        del bench.environment["CUKILN_SETTINGS"]
        (bench.folder / "with/cukiln").mkdir(parents=True)
        (bench.folder / "with/cukiln/settings.toml").write_text(SETTINGS)
        source = bench.write(workloads.tilegen(0))
        arguments = workloads.fast_math_cubin(source, workloads.TILEGEN_INCLUDES)
        bench.cukiln(arguments)
        times: dict[str, list[float]] = {"without": [], "with": []}
        for _ in range(ROUNDS):
            for name, seconds in times.items():
                bench.environment["XDG_CONFIG_HOME"] = str(bench.folder / name)
                hit = bench.cukiln(arguments)
                if hit.log["outcome"] != "hit":
                    raise RuntimeError(f"it missed: {hit.log['reason']}")
                seconds.append(hit.seconds)
    without, with_file = map(statistics.median, times.values())
    print(f"median of {ROUNDS} hits: {without * 1e3:.2f} ms without a file,", end=" ")
    print(f"{with_file * 1e3:.2f} ms with one, ratio {with_file / without:.3f}")


if __name__ == "__main__":
    main()
