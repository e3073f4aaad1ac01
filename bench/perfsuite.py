"""What each of PerfSuite's calls costs, as its authors stated it, with no launcher."""

import statistics
from pathlib import Path

from bench.regions import with_library
from bench.results import Bench, Table

CALLS = ["`ps_hwpc_init`", "First `ps_hwpc_start`", "First `ps_hwpc_suspend`",
         "Later `ps_hwpc_start`", "Later `ps_hwpc_suspend`", "`ps_hwpc_read`, one counter",
         "`ps_hwpc_stop`", "`ps_hwpc_shutdown`"]
READ = 5
# Each has the value of FATHOM_COUNTERS, and two events.
SOURCES = {
    "Exact counts": ("exact", "PAPI_TOT_INS", "PAPI_FP_OPS"),
    "Hardware counters": ("hardware", "PAPI_TOT_CYC", "PAPI_TOT_INS"),
    "The kernel's software events": ("off", "task-clock", "page-faults"),
}


def costs_with(bench: Bench, counters: str, *events: str) -> list[float]:
    """Empty if this machine cannot count the events."""
    program = with_library(bench.runner, "perfsuite_calls", "-lpshwpc")
    elements = "".join(f'<ps_hwpc_event name="{event}"/>' for event in events)
    Path("events").write_text(f"<ps_hwpc_eventlist>{elements}</ps_hwpc_eventlist>")
    settings = "PS_HWPC_CONFIG=events", f"FATHOM_COUNTERS={counters}"
    runs = []
    for _ in range(bench.repeats):
        bench.runner.native(["env", *settings, program])
        (report,) = Path().glob("calls.*.xml")
        is_counted = "<absentevent" not in report.read_text()
        report.unlink()
        if not is_counted:
            return []
        runs.append([float(word) for word in Path("output").read_text().split()[1:]])
    return [statistics.median(call) for call in zip(*runs)]


def duration(nanoseconds: float) -> str:
    for unit, size in ("ms", 1e6), ("µs", 1e3):
        if nanoseconds >= size:
            return f"{nanoseconds / size:.3g} {unit}"
    return f"{max(nanoseconds, 0):.0f} ns"


def calls(bench: Bench) -> Table:
    columns = [[*CALLS[: READ + 1], "`ps_hwpc_read`, two counters", *CALLS[READ + 1:]]]
    for counters, *events in SOURCES.values():
        costs = costs_with(bench, counters, events[0])
        if costs:
            costs.insert(READ + 1, costs_with(bench, counters, *events)[READ])
        columns.append([duration(cost) for cost in costs] or ["n/a"] * len(columns[0]))
    return Table(["Call", *SOURCES], list(zip(*columns)))
