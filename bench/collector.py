"""What the collector costs beside a short run and after it, and what large reports cost."""

import contextlib
import os
import shutil
import sqlite3
import statistics
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench import programs
from bench.estimate import geometric_mean, mean
from bench.generated import python_with_libraries
from bench.programs import SOURCES, Program
from bench.regions import with_library
from bench.results import Bench, Row, single_row
from bench.runner import MEGABYTE, PROFILE, Cost, Failure, Runner


def cost_and_delay(runner: Runner, command: list[str]) -> tuple[Cost, float]:
    """The second is the wall time from the program's end to that of `fathom run -q`."""
    start = time.monotonic()
    cost = runner.measured(command)
    with contextlib.closing(sqlite3.connect(PROFILE)) as profile:
        (end_ns,) = profile.execute("SELECT start_ns + wall_ns FROM run").fetchone()
    return cost, start + cost.wall - end_ns / 1e9


def collector_rows(bench: Bench, title: str, command: list[str], limit: float) -> list[Row]:
    """Each ratio is of two processes of one run, which has the machine to itself."""
    # The first run may calibrate the machine, and fills the page cache.
    costs, delays = zip(*[cost_and_delay(bench.runner, command)
                          for _ in range(1 + bench.repeats)][1:])
    return [
        Row(f"The collector's CPU time over the program's: {title}",
            geometric_mean([cost.tool_cpu / cost.cpu for cost in costs]), limit,
            native=f"{statistics.fmean(cost.cpu for cost in costs):.2f} s, translated",
            collector=f"{1e3 * statistics.fmean(cost.tool_cpu for cost in costs):.0f} ms"),
        Row("From its end to that of `fathom run`", mean(delays), 0.1, "s"),
    ]


def beside(title: str, program: Program, bench: Bench) -> list[Row]:
    return collector_rows(bench, title, program.lasting(bench.runner, 2), 0.1)


def beside_pytorch(bench: Bench) -> list[Row]:
    command = [python_with_libraries(bench.runner), str(SOURCES / "warm.py"), "convolution"]
    return [*collector_rows(bench, "PyTorch", command, 0.3),
            single_row("Its profile", Path(PROFILE).stat().st_size / MEGABYTE, 8, "MB")]


def beside_julia(bench: Bench) -> list[Row]:
    folder = Path(python_with_libraries(bench.runner)).parents[1]
    if not shutil.which(folder / "bin/julia"):
        folder = bench.runner.fathom.parents[1] / "bench-julia"
    if not folder.exists():
        bench.runner.native(["micromamba", "create", "-y", "-p", str(folder), "-c", "conda-forge",
                             "julia"])
    return collector_rows(bench, "Julia", [str(folder / "bin/julia"), str(SOURCES / "loops.jl")],
                          0.3)


def run_regions(bench: Bench, count: int) -> None:
    bench.runner.measured([with_library(bench.runner, "many_regions"), str(count)])


def cost_of_command(bench: Bench, *arguments: str) -> Cost:
    """Its output is dropped, since that for a million regions would fill a disk."""
    start = time.monotonic()
    process = subprocess.Popen([str(bench.runner.fathom), *arguments],
                               stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise Failure(f"fathom {arguments[0]} ended with {process.returncode}")
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime,
                memory=usage.ru_maxrss * 1024 / MEGABYTE)


def reports(bench: Bench) -> list[Row]:
    run_regions(bench, 10_000)
    (costs,) = bench.rounds(partial(cost_of_command, bench, "report", "--json", PROFILE))
    run_regions(bench, 25_000)
    view = cost_of_command(bench, "view", PROFILE, "-o", "page.html")
    return [
        Row("`report --json` of 10,000 regions: CPU time",
            geometric_mean([cost.cpu for cost in costs]), 1.07, "s"),
        single_row("`view` of 25,000 regions: peak memory", view.memory, 80, "MB"),
    ]


def million_regions(arguments: list[str], bench: Bench) -> list[Row]:
    run_regions(bench, 1_000_000)
    cost = cost_of_command(bench, *arguments, PROFILE)
    return [
        single_row(f"`{' '.join(arguments)}` of a million regions: peak memory", cost.memory,
                   1000, "MB"),
        single_row("Its CPU time", cost.cpu, None, "s"),
    ]


BENCHMARKS: dict[str, Callable[[Bench], list[Row]]] = {
    "collector-lammps": partial(beside, "LAMMPS", programs.LAMMPS),
    "collector-scipy": partial(beside, "NumPy and SciPy", programs.SCIPY),
    "collector-hpcc": partial(beside, "HPC Challenge", programs.HPCC),
    "collector-pytorch": beside_pytorch,
    "collector-julia": beside_julia,
    "reports": reports,
    "million-regions": partial(million_regions, ["report"]),
    "million-regions-json": partial(million_regions, ["report", "--json"]),
}
