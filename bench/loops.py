"""What loops and their instructions add to LAMMPS's profile, and to the collector's work."""

import contextlib
import re
import sqlite3
from pathlib import Path

from bench import programs
from bench.results import Bench, Row, single_row
from bench.runner import PROFILE, Failure

STEPS = 500
TABLES = "loop", "loop_count", "compiled_loop", "loop_range", "instruction", "function_coverage"
# All that the collector does for loops is inside these.
FUNCTIONS = "code_samples_init", "code_use_init", "code_use_add_span", "hot_code_write"


def ratio(title: str, whole: float, without: float, limit: float, remark: str) -> Row:
    return single_row(title, whole / without, limit, remark=remark)


def profile_size(bench: Bench) -> Row:
    bench.runner.measured(programs.lammps(bench.runner, STEPS))
    with contextlib.closing(sqlite3.connect(PROFILE, isolation_level=None)) as profile:
        profile.execute("VACUUM")
        whole = Path(PROFILE).stat().st_size
        profile.executescript("".join(f"DELETE FROM {table};" for table in TABLES) + "VACUUM")
    without = Path(PROFILE).stat().st_size
    return ratio("LAMMPS's profile over one without loops", whole, without, 4 / 3,
                 f"{without / 1e6:.2f} MB")


def collector_work(bench: Bench) -> Row:
    """Callgrind follows the fork of the collector, and not the exec of the program."""
    run = [str(bench.runner.fathom), "run", "-q", "-o", PROFILE, "--counters=exact", "--"]
    bench.runner.native(["valgrind", "--tool=callgrind", "--callgrind-out-file=callgrind.%p",
                         *run, *programs.lammps(bench.runner, STEPS)])
    collector = max(Path().glob("callgrind.*"), key=lambda path: path.stat().st_size)
    bench.runner.native(["callgrind_annotate", "--inclusive=yes", "--auto=no", "--threshold=100",
                         str(collector)])
    costs: dict[str, int] = {}
    for count, name in re.findall(r"^ *([\d,]+) \(.*?%\) +\S*?(\w+ TOTALS|\b(?<=:)\w+)",
                                  Path("output").read_text(), re.M):
        costs.setdefault(name, int(count.replace(",", "")))
    if not {"PROGRAM TOTALS", *FUNCTIONS} <= costs.keys():
        raise Failure("Callgrind did not name the collector's functions")
    whole = costs["PROGRAM TOTALS"]
    without = whole - sum(costs[name] for name in FUNCTIONS)
    return ratio("The collector's instructions for LAMMPS, over those without loops", whole,
                 without, 1.1, f"{without / 1e6:.0f} M")


def cost(bench: Bench) -> list[Row]:
    return [profile_size(bench), collector_work(bench)]
