"""What regions cost, beside other libraries, and how true they are at each size."""

import json
import statistics
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from bench.estimate import geometric_mean, mean
from bench.programs import compiled
from bench.results import Bench, Row, Table
from bench.runner import PROFILE, Failure, Runner

MANY_LABELS = 10_000
SIZES = [1, 10, 100, 1000, 10_000, 100_000]
MOST_CALLS, MOST_OPERATIONS = 100_000, 10**9
MODES = {"off": "no counts", "exact": "exact counts"}
PAPI_EVENT = {"PAPI_EVENTS": "perf::TASK-CLOCK"}  # one that every machine has
PEERS = [
    ("GPTL, with the TSC", ["-DWITH_GPTL", "-lgptl"], {"GPTL_TUNED": "1"}),
    ("GPTL", ["-DWITH_GPTL", "-lgptl"], {}),
    ("GPTL, with CPU time", ["-DWITH_GPTL", "-lgptl"], {"GPTL_CPU_TIME": "1"}),
    ("Caliper, `runtime-report`", ["-DWITH_CALIPER", "-lcaliper"],
     {"CALI_CONFIG": "runtime-report(output=caliper.txt)"}),
    ("PAPI's high level, one event", ["-DWITH_PAPI", "-lpapi"], PAPI_EVENT),
]


def with_library(runner: Runner, name: str, *flags: str) -> str:
    prefix = runner.fathom.parents[1]
    return compiled(runner, name, *flags, f"-I{prefix}/include", f"-L{prefix}/lib",
                    f"-Wl,-rpath,{prefix}/lib", "-lfathom")


def printed_nanoseconds() -> tuple[float, float]:
    """Those of two clock_gettime calls, and those of a pair."""
    clocks, pair = Path("output").read_text().partition("nanoseconds:")[2].split()[:2]
    return float(clocks), float(pair)


def pair_cost(
    runner: Runner, mode: str, form: str = "label", labels: int = 1, threads: int = 1
) -> tuple[float, float]:
    program = with_library(runner, "region_pairs", "-fopenmp")
    runner.measured([program, form, str(labels), str(threads)], mode)
    return printed_nanoseconds()


def over_clocks(bench: Bench, title: str, limit: float | None, mode: str, form: str) -> Row:
    # The translator slows the clocks too, so theirs is always the native time.
    clocks = [pair_cost(bench.runner, "off")[0] for _ in range(bench.repeats)]
    pairs = [pair_cost(bench.runner, mode, form)[1] for _ in range(bench.repeats)]
    return Row(
        f"{title}, {MODES[mode]} ({statistics.median(pairs):.0f} ns), over two `clock_gettime`",
        geometric_mean([pair / floor for pair, floor in zip(pairs, clocks)]), limit,
        native=f"{statistics.median(clocks):.0f} ns",
    )


def over_simplest(bench: Bench, title: str, mode: str, *shape: Any) -> Row:
    ratios = [pair_cost(bench.runner, mode, *shape)[1] / pair_cost(bench.runner, mode)[1]
              for _ in range(bench.repeats)]
    title = f"{title}, {MODES[mode]}, over one label on one thread"
    return Row(title, geometric_mean(ratios), None)


def pairs(bench: Bench) -> list[Row]:
    return [
        over_clocks(bench, "A region by label", 1, "off", "label"),
        over_clocks(bench, "A region by label", 4, "exact", "label"),
        *(over_clocks(bench, "A region by handle", None, mode, "handle") for mode in MODES),
    ]


def scaling(bench: Bench) -> list[Row]:
    shapes = {
        "10,000 labels in turn": ("label", MANY_LABELS),
        "10,000 labels in random order": ("shuffled", MANY_LABELS),
        "Two busy threads": ("label", 1, 2),
    }
    return [over_simplest(bench, title, mode, *shape)
            for title, shape in shapes.items() for mode in MODES]


def memory(bench: Bench) -> Row:
    program = with_library(bench.runner, "region_sizes")

    def peak(calls: int) -> float:
        return bench.runner.measured([program, "1", str(calls)], watch_memory=True).memory

    return Row("Memory added by 30 million calls of a region, beyond 3 million",
               mean([peak(30_000_000) - peak(3_000_000) for _ in range(2)]), None, "MB")


def peer_cells(bench: Bench, cost: Callable[[str, int], tuple[float, float]]) -> list[str]:
    clocks, pair = (statistics.median(side) for side in zip(*(cost("label", 1) for _ in range(3))))
    many = [f"{cost(form, MANY_LABELS)[1]:,.0f}" if pair < 1000 else ""
            for form in ("label", "shuffled")]
    return [f"{pair:,.0f}", f"{pair / clocks:.2f}", *many]


def peers(bench: Bench) -> Table:
    runner = bench.runner
    floor = pair_cost(runner, "off")[0]

    def ours(mode: str, form: str, labels: int) -> tuple[float, float]:
        return floor, pair_cost(runner, mode, form, labels)[1]

    def theirs(settings: dict[str, str], form: str, labels: int) -> tuple[float, float]:
        words = [f"{name}={value}" for name, value in settings.items()]
        runner.native(["env", *words, "./region_pairs", form, str(labels), "1"])
        return printed_nanoseconds()

    rows = [[f"fathom, {MODES[mode]}", *peer_cells(bench, partial(ours, mode))] for mode in MODES]
    for name, flags, settings in PEERS:
        Path("region_pairs").unlink(missing_ok=True)
        try:
            compiled(runner, "region_pairs", "-fopenmp", *flags)
        except Failure:
            rows.append([name, "not installed", "", "", ""])
        else:
            rows.append([name, *peer_cells(bench, partial(theirs, settings))])
    Path("region_pairs").unlink(missing_ok=True)
    return Table(["A begin and an end", "ns", "Over two clocks", "10,000 labels in turn, ns",
                  "In random order, ns"], rows)


def report_of(runner: Runner, command: Sequence[str], mode: str) -> Any:
    runner.measured(command, mode)
    return json.loads(subprocess.check_output([runner.fathom, "report", PROFILE, "--json"]))


def size_cells(runner: Runner, marked: str, bare: str, operations: int) -> list[str]:
    calls = min(MOST_CALLS, MOST_OPERATIONS // operations)
    size = [str(operations), str(calls)]
    (loop,) = [function for function in report_of(runner, [bare, *size], "exact")["functions"]
               if function["name"].startswith("operate")]
    (counted,) = report_of(runner, [marked, *size], "exact")["regions"]
    (timed,) = report_of(runner, [marked, *size], "off")["regions"]
    counts = [f"{scope['counts'][name]['value'] / calls:,.10g}"
              for name in ("flops", "instructions") for scope in (loop, counted)]
    times = [f"{1e3 * region[name]:,.3f}" if region[name] is not None else "n/a"
             for region in (timed, counted) for name in ("wall_seconds", "cpu_seconds")]
    return [f"{operations:,}", f"{calls:,}", *counts, *times,
            f"{timed['overhead_percent']:.2g}%{', flagged' * timed['short']}"]


def sizes(bench: Bench) -> Table:
    with_library(bench.runner, "region_sizes", "-DFATHOM_DISABLE")
    bare = f"./{Path('region_sizes').rename('bare_sizes')}"
    marked = with_library(bench.runner, "region_sizes")
    return Table(
        ["Operations", "Calls", "FLOPs a call: loop", "region", "Instructions a call: loop",
         "region", "Wall ms", "CPU ms", "Translated: wall ms", "CPU ms", "Ours"],
        [size_cells(bench.runner, marked, bare, operations) for operations in SIZES],
    )
