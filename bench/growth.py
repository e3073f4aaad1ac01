"""What ten times the iterations add, for programs that keep making and dropping code or threads."""

from pathlib import Path

from bench import programs
from bench.estimate import mean
from bench.results import MEMORY_REPEATS, Bench, Row
from bench.runner import MEGABYTE, PROFILE, Cost

# The title, the workload's way, the smaller number of iterations, and the counters. That number is
# enough for the simulation's first burst, at which its models take their memory.
CASES = [
    ("`dlopen` and `dlclose` of libm", "dlopen", 4000, "exact"),
    ("the same with `--counters=off`", "dlopen", 5000, "off"),
    ("a function rewritten in writable memory", "write", 100_000, "exact"),
    ("a function rewritten between calls of `mprotect`", "mprotect", 30_000, "exact"),
    ("a function in a new mapping", "mmap", 20_000, "exact"),
    ("a thread", "thread", 5000, "exact"),
    ("a thread, with `--counters=off`", "thread", 5000, "off"),
]


def run(bench: Bench, way: str, iterations: int, counters: str) -> tuple[Cost, float]:
    """Also gives the profile's size in MB."""
    command = [programs.compiled(bench.runner, "churn", "-pthread"), way, str(iterations)]
    cost = bench.runner.measured(command, counters, watch_memory=True)
    return cost, Path(PROFILE).stat().st_size / MEGABYTE


def row(bench: Bench, title: str, way: str, iterations: int, counters: str) -> Row:
    pairs = [[run(bench, way, count, counters) for count in (iterations, 10 * iterations)]
             for _ in range(MEMORY_REPEATS)]
    (few, few_profile), (many, many_profile) = pairs[-1]
    return Row(
        f"Memory added by {10 * iterations:,} iterations over {iterations:,}: {title}",
        mean([more.memory - fewer.memory for (fewer, _), (more, _) in pairs]), 1, "MB",
        native=f"profile {few_profile:.1f}, then {many_profile:.1f} MB",
        collector=f"{few.tool_memory:.0f}, then {many.tool_memory:.0f} MB",
    )


def measure(bench: Bench) -> list[Row]:
    return [row(bench, *case) for case in CASES]
