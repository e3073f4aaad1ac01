"""What Python's frames cost, and how near the figures of a script's lines come to the truth."""

import json
import shutil
import statistics
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench import programs
from bench.estimate import geometric_mean
from bench.results import Bench, Row, single_row
from bench.runner import OUTPUT, PROFILE, Runner
from bench.side_by_side import side_by_side

MODES = {"exact": "exact counts", "off": "no counts"}
PLANTED_LINES = Path(__file__).resolve().parents[1] / "tests/programs/python/lines.py"


def without_frames(runner: Runner) -> Runner:
    """A copy of fathom that knows no version of Python."""
    root, copy = runner.fathom.parents[1], runner.ledgers / "without-frames"
    if not copy.exists():
        for part in "bin", "libexec", "share":
            shutil.copytree(root / part, copy / part)
        (copy / "share/fathom/data/python.txt").unlink()
    return Runner(copy / "bin/fathom", runner.ledgers)


def cost_rows(bench: Bench, depth: int) -> Iterator[Row]:
    script = [programs.PYTHON, str(programs.SOURCES / "python_depth.py"), str(depth)]
    program = programs.Program(lambda _, turns: [*script, str(turns)], 5_000_000)
    command = program.lasting(bench.runner, 1)
    for mode, name in MODES.items():
        runs = [partial(runner.measured, command, mode)
                for runner in (without_frames(bench.runner), bench.runner)]
        pairs = [side_by_side(*runs) for _ in range(bench.repeats)]
        before, after = (statistics.fmean(run.tool_cpu for run in runs) for runs in zip(*pairs))
        yield Row(f"With Python's frames over without, at a depth of {depth}, {name}",
                  geometric_mean([framed.cpu / bare.cpu for bare, framed in pairs]), 1.02,
                  collector=f"{1e3 * before:.0f}, then {1e3 * after:.0f} ms")


def cost(bench: Bench) -> list[Row]:
    return [result for depth in (1, 100) for result in cost_rows(bench, depth)]


def accuracy(bench: Bench) -> list[Row]:
    bench.runner.measured([programs.PYTHON, str(PLANTED_LINES), "1"], simulate="sampled")
    truth = [line.split() for line in Path(OUTPUT).read_text().splitlines()]
    bench.runner.native([str(bench.runner.fathom), "report", PROFILE, "--json"])
    lines = json.loads(Path(OUTPUT).read_text())["lines"]
    flop_errors = []
    for name, flops, _ in truth:
        (line,) = (line for line in lines if (line["text"] or "").endswith(f"# {name}"))
        if int(flops):
            flop_errors.append(abs((line["total_counts"]["flops"]["value"] or 0) / int(flops) - 1))

    # The script's own clock would have the bursts of simulation in it.
    bench.runner.measured([programs.PYTHON, str(PLANTED_LINES), "1"])
    truth = [line.split() for line in Path(OUTPUT).read_text().splitlines()]
    bench.runner.native([str(bench.runner.fathom), "report", PROFILE, "--json"])
    seconds = {function["name"]: function["total_seconds"]
               for function in json.loads(Path(OUTPUT).read_text())["functions"]}
    time_errors = [abs(seconds[name] / float(cpu) - 1) for name, _, cpu in truth]
    return [single_row(f"The largest error in the {what} of a planted line of Python",
                       100 * max(errors), 10, "%", f"of {len(errors)} lines")
            for what, errors in (("FLOPs", flop_errors), ("time", time_errors))]
