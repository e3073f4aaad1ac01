"""Measures what fathom costs, and prints a Markdown table. See docs/benchmarks.md."""

import argparse
import os
import platform
import sys
from pathlib import Path

from bench import benchmarks
from bench.benchmarks import BENCHMARKS, REAL_CODES
from bench.results import Bench, Row, Table
from bench.runner import Failure, NotHere, Runner, scratch_folders

COLUMNS = ["Workload", "fathom", "95% interval", "At most", "Verdict", "Native", "Collector",
           "Valgrind"]


def print_cells(cells: list[str]) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def print_row(row: Row) -> None:
    estimate = row.estimate
    digits = 2 if row.unit else 3
    print_cells([
        row.title,
        f"{estimate.value:.{digits}f} {row.unit}".strip(),
        f"{estimate.low:.{digits}f} to {estimate.high:.{digits}f}",
        f"{row.limit:g} {row.unit}".strip() if row.limit is not None else "",
        estimate.verdict(row.limit) if row.limit is not None else "",
        row.native, row.collector, row.valgrind,
    ])


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    models = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    model = models[0] if models else platform.machine()
    return f"{model}, {os.cpu_count()} CPUs, Linux {platform.release()}"


def parse_arguments() -> argparse.Namespace:
    known = [*BENCHMARKS, "real-codes"]
    build = os.environ.get("FATHOM_BUILD", Path(__file__).resolve().parents[1] / "build")
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of: {', '.join(known)}")
    parser.add_argument("-n", "--repeats", type=int, default=6, help="pairs of runs (default: 6)")
    parser.add_argument("--no-valgrind", action="store_true", help="leave its column empty")
    parser.add_argument("--case", action="append", default=[], metavar="PATTERN",
                        help="for diagnosis: only these cases, such as short or '*_stride'")
    parser.add_argument("--keep", type=Path, metavar="FOLDER",
                        help="for diagnosis: keep times and profiles there, and use them again")
    parser.add_argument("--fathom", type=Path, default=Path(build, "bin", "fathom"))
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(known):
        parser.error(f"no benchmark is named {name}; there are: {', '.join(known)}")
    if arguments.repeats < 2:
        parser.error("an interval needs two repeats or more")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    chosen = set(arguments.names or BENCHMARKS)
    if "real-codes" in chosen:
        chosen |= set(REAL_CODES)
    fathom = arguments.fathom.resolve()
    keep = arguments.keep.resolve() if arguments.keep else None
    print(f"{machine()}; {arguments.repeats} pairs of runs.\n")
    print_cells(COLUMNS)
    print_cells(["---"] * len(COLUMNS))
    status = 0
    tables = []
    with scratch_folders() as ledgers:
        bench = Bench(Runner(fathom, ledgers), arguments.repeats, not arguments.no_valgrind,
                      arguments.case, keep)
        for result in benchmarks.run(bench, [name for name in BENCHMARKS if name in chosen]):
            if isinstance(result, Failure):
                print(f"not measured: {result}", file=sys.stderr)
                status = status if isinstance(result, NotHere) else 1
            elif isinstance(result, Table):
                tables.append(result)
            else:
                print_row(result)
    for table in tables:
        print()
        for cells in [table.headings, ["---"] * len(table.headings), *table.rows]:
            print_cells(list(cells))
    return status


sys.exit(main())
