"""The model of the core against the time of loops in L1, and what the calibration takes."""

import json
import os
import platform
import re
import statistics
import time
from collections.abc import Iterator
from dataclasses import dataclass

from bench.peaks import output_of
from bench.programs import PYTHON, SOURCES
from bench.results import Bench, Row, single_row
from bench.runner import Failure

NEAR = 0.25
WIDE = "-O3 -march=native -mprefer-vector-width=512"
AS_FROM_MALLOC = "-DOFFSET=2"
BUILDS = [
    ("gcc", "-O0"), ("gcc", "-O2"), ("gcc", "-O3 -march=x86-64-v3"), ("gcc", f"{WIDE} -ffast-math"),
    ("clang", "-O2"), ("clang", "-O3 -march=x86-64-v3 -ffast-math"),
    ("gfortran", "-O1"), ("gfortran", "-O3"), ("gfortran", WIDE),
    ("clang", f"{WIDE} {AS_FROM_MALLOC}"), ("gfortran", f"-Ofast -march=native {AS_FROM_MALLOC}"),
]


@dataclass(frozen=True)
class Case:
    build: str
    name: str
    measured: float  # cycles an iteration of the busiest loop
    predicted: float

    @property
    def error(self) -> float:
        return abs(self.predicted / self.measured - 1)


def figures_of(output: str) -> dict[str, float]:
    return {name: float(figure) for name, figure in map(str.split, output.splitlines())}


def cases_of(bench: Bench, compiler: str, flags: str) -> Iterator[Case]:
    source = SOURCES / ("core_loops.f90" if compiler == "gfortran" else "core_loops.c")
    names = re.findall(r"(?m)^(?:LOOP\(|subroutine |.* void )([cf]_\w+)", source.read_text())
    output_of(compiler, "-g", "-c", *flags.split(), source, "-o", "loops.o")
    defined = [flag for flag in flags.split() if flag.startswith("-D")]
    output_of("gfortran", "-O2", *defined, "-rdynamic", SOURCES / "core_driver.c", "loops.o",
              "-o", "loops")
    measured = figures_of(output_of("./loops", "time", *names))
    fathom = bench.runner.fathom
    calls = figures_of(output_of(fathom, "run", "-q", "-o", "loops.fathom", "--counters=exact",
                                 "./loops", "run", *names))
    report = json.loads(output_of(fathom, "report", "loops.fathom", "--json"))
    for name in names:
        loops = [(loop["iterations"], loop["core_cycles_per_iteration"])
                 for loop in report["loops"] if loop["function"] == name and loop["iterations"]]
        # A loop that the model declines counts as a miss.
        cycles = sum(count * (each or 0) for count, each in loops)
        iterations = max((count for count, _ in loops), default=calls[name])
        yield Case(f"{compiler} {flags}", name, measured[name] * calls[name] / iterations,
                   cycles / iterations)


def all_cases(bench: Bench) -> list[Case]:
    if platform.machine() != "x86_64":
        raise Failure("the model knows x86-64 alone")
    return [case for build in BUILDS for case in cases_of(bench, *build)]


def accuracy(bench: Bench) -> list[Row]:
    cases = all_cases(bench)
    errors = [case.error for case in cases]
    worst = max(cases, key=lambda case: case.error)
    far = sum(error > NEAR for error in errors)
    return [
        single_row("Model of the core: median error", 100 * statistics.median(errors), 5, "%",
                   f"{len(errors)} loops"),
        single_row(f"Loops that it misses by more than {NEAR:.0%}", 100 * far / len(errors), 15,
                   "%", f"at worst {worst.error:.0%}: {worst.name}, {worst.build}"),
    ]


def calibration(bench: Bench) -> Row:
    """The difference between a first and a second run."""
    spin = "import time\nwhile time.process_time() < 0.25: sum(range(9999))"
    seconds = []
    for _ in range(2):
        start = time.perf_counter()
        output_of(bench.runner.fathom, "run", "-q", "-o", "spin.fathom", "--counters=off", "--",
                  PYTHON, "-Sc", spin, FATHOM_CACHE_DIR=os.path.abspath("empty-cache"))
        seconds.append(time.perf_counter() - start)
    return single_row("Time of the first run's calibration", seconds[0] - seconds[1], 2, "s")
