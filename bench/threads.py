"""What idle threads cost: memory, time in the program, and time in the collector."""

import statistics
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

from bench import programs
from bench.estimate import geometric_mean, mean
from bench.results import Bench, Row
from bench.runner import Runner

MODES = {"exact": "exact counts", "off": "no counts"}
FEW, MANY = 1250, 5000
PYTHON_THREADS = 500
IDLE_SECONDS = 10


def c_threads(runner: Runner, count: int, seconds: int = 1) -> list[str]:
    return [programs.compiled(runner, "idle_threads", "-pthread"), str(count), str(seconds)]


def python_threads(_: Runner, count: int) -> list[str]:
    return [programs.PYTHON, str(programs.SOURCES / "idle_threads.py"), str(count)]


def memory_row(
    bench: Bench, title: str, command: Callable[[Runner, int], list[str]], count: int, mode: str
) -> Row:
    none, _ = bench.added_memory(command(bench.runner, 0), mode)
    many, _ = bench.added_memory(command(bench.runner, count), mode)
    each = [1e3 * (after - before) / count for before, after in zip(none, many)]
    return Row(f"Memory added to an idle thread {title}, {MODES[mode]}", mean(each), 100, "KB")


def memory(bench: Bench) -> list[Row]:
    return [
        *(memory_row(bench, "of C", c_threads, MANY, mode) for mode in MODES),
        *(memory_row(bench, "that has used NumPy", python_threads, PYTHON_THREADS, mode)
          for mode in MODES),
    ]


def time_rows(bench: Bench, mode: str) -> Iterator[Row]:
    few, many, long, none, long_none = bench.rounds(*(
        partial(bench.runner.measured, c_threads(bench.runner, *size), mode)
        for size in ((FEW, 1), (MANY, 1), (MANY, 1 + IDLE_SECONDS), (0, 1), (0, 1 + IDLE_SECONDS))))
    native = bench.runner.native(c_threads(bench.runner, MANY))
    title = f"{MANY:,} threads over {FEW:,}, for each, {MODES[mode]}"
    yield Row(
        f"{title}: the program's time",
        geometric_mean([b.cpu / a.cpu * FEW / MANY for a, b in zip(few, many)]), 1.5,
        native=f"{native.cpu:.2f} s; measured {statistics.fmean(run.cpu for run in many):.2f} s",
    )
    yield Row(
        "The same, the collector's time",
        geometric_mean([b.tool_cpu / a.tool_cpu * FEW / MANY for a, b in zip(few, many)]), 1.5,
        collector=f"{1e3 * statistics.fmean(run.tool_cpu for run in many):.0f} ms",
    )
    added = [(b.tool_cpu - a.tool_cpu) - (d.tool_cpu - c.tool_cpu)
             for a, b, c, d in zip(many, long, none, long_none)]
    yield Row(f"The share of a core that {MANY:,} idle threads add to the collector's rounds",
              mean([100 * seconds / IDLE_SECONDS for seconds in added]), 1, "%")


def times(bench: Bench) -> list[Row]:
    # A checkpoint is a whole profile, with rows for every thread, whether it has run or not.
    with patch.dict(bench.runner.environment, FATHOM_CHECKPOINT_SECONDS="3600"):
        return [row for mode in MODES for row in time_rows(bench, mode)]
