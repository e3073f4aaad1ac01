"""Builds the programs of tests/programs/loops, and finds their loops in a report."""

import functools
import tempfile
from pathlib import Path

from harness import PROGRAMS, commented_line, measure, run

# These keep each loop of the source as one loop with the same number of iterations.
AS_WRITTEN = {
    "gcc": ["-fno-tree-vectorize", "-fno-loop-unroll-and-jam", "-fno-inline-functions"],
    "clang": ["-fno-vectorize", "-fno-unroll-loops"],
}
AS_WRITTEN |= {"g++": AS_WRITTEN["gcc"], "gfortran": AS_WRITTEN["gcc"],
               "clang++": AS_WRITTEN["clang"]}

_binaries = tempfile.TemporaryDirectory(prefix="fathom-loops-")


@functools.cache
def compiled(compiler, source, *flags):
    folder = Path(tempfile.mkdtemp(dir=_binaries.name))
    result = run(compiler, "-g", PROGRAMS / "loops" / source, "-o", "program", *flags, cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder / "program"


def measured(*command, **options):
    result, report = measure(*command, **options)
    assert result.returncode == 0, result.stderr
    return report


def line_of(source, comment):
    return commented_line(f"loops/{source}", comment)


def loops_at(report, source, comment):
    line = line_of(source, comment)
    return [loop for loop in report["loops"]
            if (loop["file"] or "").endswith(f"/{source}") and loop["line"] == line]


def loop_at(report, source, comment):
    (loop,) = loops_at(report, source, comment)
    return loop


def trips(report, source, comments):
    """The entries and iterations of the loops that begin at those comments."""
    found = {comment: [(loop["entries"], loop["iterations"])
                       for loop in loops_at(report, source, comment)] for comment in comments}
    return {comment: each[0] if len(each) == 1 else each for comment, each in found.items()}
