"""What a benchmark is given, and what it gives back."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.estimate import Estimate, geometric_mean
from bench.runner import Cost, Runner
from bench.side_by_side import side_by_side

VALGRIND = ("valgrind", "--tool=none", "--quiet", "--trace-children=yes")
MEMORY_REPEATS = 2  # it hardly varies


@dataclass(frozen=True)
class Row:
    title: str
    estimate: Estimate
    limit: float | None
    unit: str = ""  # none for a ratio
    native: str = ""
    collector: str = ""
    valgrind: str = ""
    ratios: Sequence[float] = ()


def single_row(title: str, value: float, limit: float | None, unit: str = "",
               remark: str = "") -> Row:
    """For a figure that is measured once, and so has no interval."""
    return Row(title, Estimate(value, value, value), limit, unit, remark)


def cpu_ratios(native: Sequence[Cost], measured: Sequence[Cost]) -> list[float]:
    return [after.cpu / before.cpu for before, after in zip(native, measured)]


def ratio_row(title: str, native: Sequence[Cost], measured: Sequence[Cost], limit: float | None,
              valgrind: str) -> Row:
    ratios = cpu_ratios(native, measured)
    return Row(
        title, geometric_mean(ratios), limit,
        native=f"{statistics.fmean(run.cpu for run in native):.2f} s",
        collector=f"{1e3 * statistics.fmean(run.tool_cpu for run in measured):.0f} ms",
        valgrind=valgrind, ratios=ratios,
    )


@dataclass(frozen=True)
class Table:
    """Figures that are not one target each. It is printed after the rows."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Bench:
    runner: Runner
    repeats: int
    with_valgrind: bool
    cases: Sequence[str] = ()  # patterns that choose among the scorecard's; none stands for all
    keep: Path | None = None  # where its programs, times and profiles stay

    def rounds(self, *runs: Callable[[], Cost], repeats: int = 0) -> list[list[Cost]]:
        """The costs of each run. The order alternates, so that drift favours none."""
        costs: list[list[Cost]] = [[] for _ in runs]
        for number in range(repeats or self.repeats):
            for index in sorted(range(len(runs)), reverse=number % 2 == 1):
                costs[index].append(runs[index]())
        return costs

    def pairs(self, command: Sequence[str], counters: str = "exact") -> list[list[Cost]]:
        """The costs of native runs, and of the measured runs made beside them."""
        native = partial(self.runner.native, command)
        measured = partial(self.runner.measured, command, counters)
        pairs = [side_by_side(native, measured) for _ in range(self.repeats)]
        return [list(costs) for costs in zip(*pairs)]

    def added_memory(
        self, command: Sequence[str], counters: str = "exact"
    ) -> tuple[list[float], float]:
        """The megabytes added in each pair of runs, and the collector's own."""
        native = self.runner.native(command, watch_memory=True).memory
        measured = [self.runner.measured(command, counters, watch_memory=True)
                    for _ in range(MEMORY_REPEATS)]
        return [run.memory - native for run in measured], max(run.tool_memory for run in measured)

    def valgrind(self, command: Sequence[str]) -> tuple[float, float]:
        """The CPU time without it and with it."""
        return self.runner.native(command).cpu, self.runner.native([*VALGRIND, *command]).cpu
