"""The size of `fathom view`'s page, and how soon Chromium draws it."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from bench import many_ranks, programs
from bench.estimate import geometric_mean
from bench.mpi_costs import LAUNCH, compiled, printed_under_fathom
from bench.results import Bench, Row
from bench.runner import MEGABYTE, PROFILE, Failure

ROUNDS = 3


def output_of(command: Sequence[str | Path]) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise Failure(f"{command[1]} failed: {result.stderr[-200:]}")
    return result.stdout


def page_of(bench: Bench, title: str, profile: str, most_seconds: float,
            most_megabytes: float | None = None) -> list[Row]:
    timing = bench.runner.fathom.parents[1] / "web/work/tests/timing.js"
    if not (timing.parents[1] / "node_modules/playwright-core").exists():
        raise Failure("it needs a build with FATHOM_TESTS, which brings Playwright")
    output_of([bench.runner.fathom, "view", profile, "-o", "page.html"])
    size = Path("page.html").stat().st_size / MEGABYTE
    times = [output_of(["node", timing, "page.html"]).split() for _ in range(ROUNDS)]
    drawn, slowest = ([float(text) for text in column] for column in zip(*times))
    return [
        Row(f"Page of {title}: size", geometric_mean([size, size]), most_megabytes, "MB"),
        Row("Time until it is drawn", geometric_mean(drawn), most_seconds, "s"),
        Row("Its slowest view or zoom", geometric_mean(slowest), None, "s"),
    ]


def typical(bench: Bench) -> list[Row]:
    bench.runner.measured(programs.LAMMPS.lasting(bench.runner, 1))
    return page_of(bench, "LAMMPS", PROFILE, 1, most_megabytes=1)


def of_many_ranks(bench: Bench) -> list[Row]:
    parts = many_ranks.generate(bench, many_ranks.RANKS)
    output_of([bench.runner.fathom, "merge", "--keep", "-o", "job.fathom", parts])
    shutil.rmtree(parts.parent)
    return page_of(bench, f"{many_ranks.RANKS:,} ranks", "job.fathom", 3)


def of_a_trace(bench: Bench) -> list[Row]:
    ranks, calls_per_iteration = 4, 4
    iterations = 1_000_000 // ranks // calls_per_iteration
    program = compiled(bench.runner, "mpi_halo", "openmpi")
    printed_under_fathom(bench.runner, [*LAUNCH, str(ranks), program, str(iterations)], "--trace")
    return page_of(bench, "a million traced calls", PROFILE, 3)
