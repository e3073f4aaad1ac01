"""What measuring adds to an MPI call, and to a rank's memory. The programs measure themselves."""

import contextlib
import re
import sqlite3
import statistics
from collections.abc import Sequence
from pathlib import Path

from bench.estimate import geometric_mean, mean
from bench.programs import SOURCES
from bench.results import MEMORY_REPEATS, Bench, Row
from bench.runner import PROFILE, Failure, Runner

LAUNCH = ("mpirun.openmpi --allow-run-as-root --oversubscribe --mca btl self,vader"
          " --mca mpi_yield_when_idle 1 --mca oob_tcp_if_include lo -n").split()


def compiled(runner: Runner, name: str, mpi: str) -> str:
    binary = f"./{name}-{mpi}"
    if not Path(binary).exists():
        runner.native([f"mpicc.{mpi}", "-O2", "-g", str(SOURCES / f"{name}.c"), "-o", binary])
    return binary


def printed(runner: Runner, command: Sequence[str]) -> list[float]:
    runner.native(["env", "UCX_TLS=self", *command])
    found = re.search(r"^result (.*)", Path("output").read_text(), re.MULTILINE)
    if not found:
        raise Failure("the program printed no result")
    return [float(word) for word in found[1].split()]


def printed_under_fathom(runner: Runner, command: Sequence[str], *flags: str) -> list[float]:
    tool = [str(runner.fathom), "run", "-q", "-o", PROFILE, "--counters=off", *flags, "--"]
    figures = printed(runner, [*tool, *command])
    with contextlib.closing(sqlite3.connect(PROFILE)) as profile:
        if not profile.execute("SELECT 1 FROM sites WHERE line AND bytes").fetchone():
            raise Failure("its MPI calls were not measured")
    return figures


def call_cost(bench: Bench, title: str, mpi: str, pattern: str, depth: int = 0) -> Row:
    command = [compiled(bench.runner, "mpi_calls", mpi), pattern, str(depth)]
    pairs = [(printed(bench.runner, command), printed_under_fathom(bench.runner, command))
             for _ in range(bench.repeats)]
    # Each run has its own yardstick, since a virtual machine's speed changes.
    ratios = [after[0] / after[1] - before[0] / before[1] for before, after in pairs]
    call, clocks = (statistics.fmean(before[i] for before, _ in pairs) for i in range(2))
    return Row(f"Added to {title}, over two clock readings", mean(ratios), 1.5,
               native=f"{call:.0f} ns; two readings {clocks:.0f} ns")


def calls(bench: Bench) -> list[Row]:
    return [
        call_cost(bench, "MPI_Allreduce in Open MPI", "openmpi", "reduce"),
        call_cost(bench, "each call of a message in Open MPI", "openmpi", "message"),
        call_cost(bench, "each call of a message in MPICH", "mpich", "message"),
        call_cost(bench, "each call of a message, 30 frames down", "openmpi", "message", 30),
    ]


def growth(runner: Runner, title: str, small: tuple[int, int], large: tuple[int, int]) -> Row:
    """The jobs are given as (ranks, iterations)."""
    def kilobytes(ranks: int, iterations: int) -> float:
        command = [*LAUNCH, str(ranks), compiled(runner, "mpi_ring", "openmpi"), str(iterations)]
        return printed_under_fathom(runner, command, "--sample-rate=0")[0]

    pairs = [(kilobytes(*small), kilobytes(*large)) for _ in range(MEMORY_REPEATS)]
    return Row(f"fathom's memory in a rank {title} ({pairs[0][0]:.0f} KB)",
               geometric_mean([after / before for before, after in pairs]), 1)


def memory(bench: Bench) -> list[Row]:
    return [growth(bench.runner, "after 100,000 iterations, over 100", (1, 100), (1, 100_000)),
            growth(bench.runner, "among 32 ranks, over 4", (4, 3), (32, 3))]
