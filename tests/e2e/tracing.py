"""Traces the programs of tests/programs/trace, and compares findings with what they planted."""

import contextlib
import functools
import sqlite3
import tempfile
from collections import defaultdict
from pathlib import Path

import pytest

from harness import PROGRAMS, report, run
from launchers import job, measuring
from running import query

SOURCES = PROGRAMS / "trace"

_binaries = tempfile.TemporaryDirectory(prefix="fathom-trace-")


@functools.cache
def compiled(compiler, name, *flags):
    binary = Path(tempfile.mkdtemp(dir=_binaries.name)) / name
    result = run(compiler, "-O1", "-g", SOURCES / f"{name}.c", "-o", binary, *flags)
    assert result.returncode == 0, result.stderr
    return binary


def trace_job(launcher, *program, form="around", flags=("--trace",), fails=False):
    """Gives the output and the report."""
    result = run(*job(form, launcher, measuring("-q", *flags), *program))
    assert fails or result.returncode == 0, result.stderr
    return result.stdout, report("run.fathom")


def planted(output, name):
    """The line that waited, the late one's line, and the seconds that all waiters lost."""
    sides = defaultdict(list)
    for words in map(str.split, output.splitlines()):
        if words and words[0] == name:
            sides[words[1]].append((int(words[2]), float(words[3]), float(words[4])))
    waiters, ((cause_line, late, _),) = sides["0"], sides["1"]
    line, seconds = waiters[0][0], sum(late - came for _, came, _ in waiters)
    # One may be preempted between reading its clock and entering the call. That is at most the time
    # between its two readings less the call's own, which the profile has apart from the trace.
    around = sum(left - came for _, came, left in waiters + sides["1"])
    ((inside,),) = query("SELECT total(seconds) FROM site_times WHERE line IN (?, ?)",
                         values=[line, cause_line])
    doubt = min(max(around - inside, 0) * len(waiters), seconds / 2)
    return line, cause_line, pytest.approx(seconds, abs=0.1 * seconds + doubt)


def assert_found(profile, kind, truth, **culprits):
    line, cause_line, seconds = truth
    (finding,) = [f for f in profile["findings"] if (f["kind"], f["line"]) == (kind, line)]
    assert finding["seconds"] == seconds
    assert ("load_imbalance", line) not in [(f["kind"], f["line"]) for f in profile["findings"]]
    assert {key: finding[key] for key in culprits} == culprits
    assert finding["cause_file"] == finding["file"] or kind.startswith("wait_at")
    assert finding["cause_line"] == cause_line or cause_line is None


def line_marked(source, comment):
    lines = (SOURCES / source).read_text().splitlines()
    (number,) = [number for number, line in enumerate(lines, 1) if line.endswith(f"// {comment}")]
    return number


def calls_in_profile():
    return sum(query(f"SELECT total(calls) FROM {kind}_time")[0][0] for kind in ("site", "region"))


def unmatched(profile):
    return [profile["trace"][f"unmatched_{what}"] for what in ("sends", "receives", "collectives")]


def assert_requests_are_matched(output, profile):
    """Of a run of requests.c."""
    for name in "freed", "cancelled", "too-late", "wildcard", "truncated", "seen", "copies":
        assert_found(profile, "late_sender", planted(output, name), ranks=[0])
    assert_found(profile, "wait_at_collective", planted(output, "starts"), ranks=[0])
    assert (profile["trace"]["messages"], unmatched(profile)) == (14, [2, 1, 0])
    never_filled = line_marked("requests.c", "never filled")
    assert query(f"SELECT bytes FROM sites WHERE line = {never_filled}") == [(0,)]
    # Each rank sends and receives 110 integers.
    assert query("SELECT sum(bytes) FROM sites WHERE operation = 'MPI_Start'") == [(2 * 2 * 440,)]
    assert len(profile["workers"]) == 2


def alter(*statements):
    with contextlib.closing(sqlite3.connect("run.fathom")) as database, database:
        for statement in statements:
            database.execute(statement)
