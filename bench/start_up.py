"""What it costs to make translations, and to start processes and threads under the translator."""

import contextlib
import re
import sqlite3
import statistics
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from bench import generated, mpi_costs
from bench.estimate import mean
from bench.programs import PYTHON, SOURCES
from bench.results import VALGRIND, Bench, Row, ratio_row
from bench.runner import OUTPUT, PROFILE, Cost, Failure, Runner

EXECS = 200
RANKS = 64
VALGRIND_RANKS = 4  # all of them would take minutes and gigabytes
THREADS = [PYTHON, str(SOURCES / "short_threads.py")]


def whole_run(title: str, command: Sequence[str], limit: float, bench: Bench) -> Row:
    bench.runner.native(command)  # fills the page cache
    native, measured = bench.pairs(command)
    valgrind = ""
    if bench.with_valgrind:
        bare, translated = bench.valgrind(command)
        valgrind = f"{translated / bare:.1f}"
    return ratio_row(title, native, measured, limit, valgrind)


def import_numpy(bench: Bench) -> Row:
    code = "import numpy, scipy.linalg"
    return whole_run(f"`{code}`", [PYTHON, "-c", code], 1.5, bench)


def import_torch(bench: Bench) -> Row:
    python = generated.python_with_libraries(bench.runner)
    return whole_run("`import torch`", [python, "-c", "import torch"], 2, bench)


def compiler(bench: Bench) -> Row:
    command = ["g++", "-O2", "-c", str(SOURCES / "words.cpp"), "-o", "words.o"]
    return whole_run("`g++ -O2`", command, 1.8, bench)


def short_programs(title: str, shell: str, bench: Bench) -> Row:
    command = [shell, "-c", f"i=0; while [ $i -lt {EXECS} ]; do /bin/true; i=$((i+1)); done"]
    native, measured = bench.rounds(
        partial(bench.runner.native, command), partial(bench.runner.measured, command)
    )
    per_exec = 1e3 / EXECS
    valgrind = ""
    if bench.with_valgrind:
        bare, translated = bench.valgrind(["/bin/true"])
        valgrind = f"{1e3 * (translated - bare):.0f} ms"
    return Row(
        title,
        mean([(after.cpu - before.cpu) * per_exec for before, after in zip(native, measured)]),
        2.5, "ms",
        native=f"{statistics.fmean(run.cpu for run in native) * per_exec:.2f} ms",
        collector=f"{statistics.fmean(run.tool_cpu for run in measured) * per_exec:.1f} ms",
        valgrind=valgrind,
    )


def reported_seconds() -> list[float]:
    return [float(word) for word in re.findall(r"result ([\d.]+)", Path(OUTPUT).read_text())]


def reported_by(runner: Runner, command: Sequence[str]) -> list[float]:
    runner.native(command)
    return reported_seconds()


def ranks_cost(runner: Runner, command: Sequence[str], is_measured: bool) -> Cost:
    """The ranks report their own time, since the MPI launcher's is no part of it."""
    tool = [str(runner.fathom), "run", "-q", "-o", PROFILE, "--counters=exact", "--simulate=off"]
    whole = runner.native([*tool, *command] if is_measured else command)
    seconds = reported_seconds()
    if len(seconds) != RANKS:
        raise Failure(f"{len(seconds)} of {RANKS} ranks reported their time")
    if is_measured:
        with contextlib.closing(sqlite3.connect(PROFILE)) as profile:
            query = "SELECT count(*) FROM process WHERE translated AND rank IS NOT NULL"
            if profile.execute(query).fetchone() != (RANKS,):
                raise Failure("some ranks ran natively")
    return Cost(whole.wall, sum(seconds), whole.cpu - sum(seconds))


def ranks(bench: Bench) -> Row:
    program = mpi_costs.compiled(bench.runner, "mpi_start", "openmpi")
    command = [*mpi_costs.LAUNCH, str(RANKS), program]
    native, measured = bench.rounds(*(partial(ranks_cost, bench.runner, command, is_measured)
                                      for is_measured in (False, True)))
    launcher = statistics.fmean(run.tool_cpu for run in native)
    measured = [Cost(run.wall, run.cpu, run.tool_cpu - launcher) for run in measured]
    valgrind = ""
    if bench.with_valgrind:
        few = [*mpi_costs.LAUNCH, str(VALGRIND_RANKS)]
        bare, translated = (sum(reported_by(bench.runner, [*few, *tool, program]))
                            for tool in ((), VALGRIND))
        valgrind = f"{translated / bare:.1f} ({VALGRIND_RANKS} ranks)"
    return ratio_row(f"Starting {RANKS} ranks on one node", native, measured, 1.5, valgrind)


def thread_cost(runner: Runner, is_measured: bool) -> Cost:
    whole = runner.measured(THREADS) if is_measured else runner.native(THREADS)
    return Cost(whole.wall, reported_seconds()[0])


def thread(bench: Bench) -> Row:
    native, measured = bench.rounds(*(partial(thread_cost, bench.runner, is_measured)
                                      for is_measured in (False, True)))
    bare = statistics.fmean(run.cpu for run in native)
    valgrind = ""
    if bench.with_valgrind:
        valgrind = f"{1e3 * (reported_by(bench.runner, [*VALGRIND, *THREADS])[0] - bare):.2f} ms"
    return Row("Added to starting and joining a thread, with NumPy loaded",
               mean([1e3 * (after.cpu - before.cpu) for before, after in zip(native, measured)]),
               0.1, "ms", native=f"{1e3 * bare:.3f} ms", valgrind=valgrind)
