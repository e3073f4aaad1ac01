"""What the sampled simulation costs, and how near it comes to the full one and to Cachegrind."""

import json
import math
import re
import statistics
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from bench import mpi_costs, programs
from bench.estimate import geometric_mean, mean
from bench.programs import Program
from bench.results import Bench, Row, Table
from bench.runner import PROFILE, Cost, Runner
from bench.side_by_side import side_by_side

Report = dict[str, Any]
ByFunction = dict[str, dict[str, float]]

SECONDS = 10
CASES = ("time-step", "transpose", "structs", "sparse", "tosses")
FULL_STEPS = 8
MISSES = ("l1d_misses", "l2_misses", "llc_misses", "tlb_misses")
COMMON = 0.005  # misses an access, from which the error is held to a share of them
CACHEGRIND = ("valgrind --tool=cachegrind --cache-sim=yes --branch-sim=yes"
              " --D1=32768,8,64 --LL=33554432,16,64 --cachegrind-out-file=/dev/null").split()
SAME_CACHES = "--caches=32K:8,1M:16,32M:16"


def last_report(runner: Runner) -> Report:
    runner.native([str(runner.fathom), "report", PROFILE, "--json"])
    report: Report = json.loads(Path("output").read_text())
    return report


def off_and_sampled(runner: Runner, command: Sequence[str]) -> "list[partial[Cost]]":
    return [partial(runner.measured, command, simulate=mode) for mode in ("off", "sampled")]


def slowdown(bench: Bench, title: str, program: Program, seconds: float, limit: float) -> Row:
    # The schedule goes by the clock, and two runs that share a CPU each last twice as long.
    runs = off_and_sampled(bench.runner, program.lasting(bench.runner, seconds / 2))
    pairs = [side_by_side(*runs) for _ in range(bench.repeats)]
    ratios = [sampled.cpu / off.cpu for off, sampled in pairs]
    return Row(f"Simulating {title} for {seconds} s, over `--simulate=off`",
               geometric_mean(ratios), limit, ratios=ratios)


def cost(codes: Sequence[tuple[str, Program]], bench: Bench) -> list[Row]:
    rows = [slowdown(bench, title, program, SECONDS, 1.20) for title, program in codes]
    rounds = [statistics.geometric_mean(ratios) for ratios in zip(*(row.ratios for row in rows))]
    return [*rows, Row(f"Geometric mean of those {len(rows)}", geometric_mean(rounds), 1.12)]


def cost_of_a_minute(bench: Bench) -> Row:
    return slowdown(bench, "LAMMPS", programs.LAMMPS, 60, 1.03)


def meeting(bench: Bench) -> list[Row]:
    runner = bench.runner
    threads = programs.compiled(runner, "meeting", "-fopenmp")
    ranks = mpi_costs.compiled(runner, "meeting", "openmpi")
    trial = 5000
    iterations = str(round(trial * SECONDS / runner.native([threads, str(trial)]).wall))
    rows = []
    for members, command in ("threads", [threads]), ("ranks", [*mpi_costs.LAUNCH, "2", ranks]):
        off, sampled = off_and_sampled(runner, [*command, iterations])
        ratios, blamed = [], 0
        for _ in range(bench.repeats):
            without = off().wall
            ratios.append(sampled().wall / without)
            blamed += any(finding["kind"] == "load_imbalance"
                          for finding in last_report(runner)["findings"])
        rows.append(Row(f"Simulating two {members} that meet every 100 µs, wall time",
                        geometric_mean(ratios), 1.20, native=f"{blamed} found imbalance"))
    return rows


def memory(bench: Bench) -> Row:
    command = programs.lammps(bench.runner, 1000)
    runs = [partial(run, watch_memory=True) for run in off_and_sampled(bench.runner, command)]
    off, sampled = bench.rounds(*runs, repeats=2)
    added = [after.memory - before.memory for before, after in zip(off, sampled)]
    return Row("Memory that simulating adds to LAMMPS, on one thread", mean(added), 16 + 2, "MB")


def case(name: str, runner: Runner, steps: int) -> list[str]:
    return [programs.compiled(runner, "cache_cases"), name, str(steps)]


def steps_in_a_second(name: str, runner: Runner) -> int:
    return int(Program(partial(case, name), 10 * FULL_STEPS).lasting(runner, 1)[-1])


def per_step(runner: Runner, command: Sequence[str], simulate: str) -> ByFunction:
    """The counts and the sampled time of each hot function, divided by the number of steps."""
    runner.measured(command, simulate=simulate)
    steps = int(command[-1])
    return {
        function["name"]: {"seconds": function["self_seconds"] / steps} | {
            name: (math.nan if reading["value"] is None else reading["value"] / steps)
            for name, reading in function["counts"].items()}
        for function in last_report(runner)["functions"] if function["name"].startswith("hot_")
    }


def errors(full: ByFunction, sampled: ByFunction) -> Iterator[str]:
    def total(*names: str) -> float:
        return sum(counts[name] for counts in full.values() for name in names)

    def error(*names: str) -> float:
        return sum(abs(sampled[function].get(name, math.nan) - counts[name])
                   for function, counts in full.items() for name in names)

    accesses = total("loads", "stores")
    for name in MISSES:
        is_common = total(name) >= COMMON * accesses
        yield (f"{error(name) / total(name):.1%}" if is_common
               else f"{1000 * error(name) / accesses:.1f} in 1,000")
    traffic = ("dram_read_bytes", "dram_write_bytes")
    uses_memory = total("llc_misses") >= COMMON * accesses
    yield f"{error(*traffic) / total(*traffic):.1%}" if uses_memory else ""
    yield f"{100 * error('branch_misses') / total('branches'):.2f}"


def accuracy(bench: Bench) -> Table:
    runner, rows = bench.runner, []
    for name in CASES:
        full = per_step(runner, case(name, runner, FULL_STEPS), "full")
        pace = steps_in_a_second(name, runner)
        for seconds in SECONDS, 2:
            sampled = per_step(runner, case(name, runner, pace * seconds), "sampled")
            rows.append([name, f"{seconds} s", *errors(full, sampled)])
    return Table(["Sampled against full", "Run", "L1", "L2", "Last level", "TLB", "DRAM bytes",
                  "Mispredictions, points"], rows)


def time_bias(bench: Bench) -> Row:
    command = case("time-step", bench.runner,
                   SECONDS * steps_in_a_second("time-step", bench.runner))

    def share_of_hottest(simulate: str) -> float:
        times = [counts["seconds"] for counts in per_step(bench.runner, command, simulate).values()]
        return max(times) / sum(times)

    ratios = [share_of_hottest("sampled") / share_of_hottest("off") for _ in range(bench.repeats)]
    return Row("The hottest loop's share of a time step, simulated over not",
               geometric_mean(ratios), 1.03)


def beside_cachegrind(bench: Bench) -> Table:
    runner, rows = bench.runner, []
    for name in CASES:
        command = case(name, runner, FULL_STEPS)
        peer_cpu = runner.native([*CACHEGRIND, *command]).cpu
        peer = [int(number.replace(",", "")) for number in
                re.findall(r"(?:D1 |LLd) misses: +([\d,]+)", Path("output").read_text())]
        cpu = runner.measured(command, simulate="full", flags=[SAME_CACHES]).cpu
        counts = last_report(runner)["counts"]
        ours = [counts[quantity]["value"] for quantity in ("l1d_misses", "llc_misses")]
        rows.append([name, *(f"{a / b:.3f}" for a, b in zip(ours, peer)), f"{cpu / peer_cpu:.2f}"])
    return Table(["Full over Cachegrind", "L1 misses", "Last-level misses", "CPU time"], rows)
