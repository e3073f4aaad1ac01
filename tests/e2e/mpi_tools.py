"""Builds and measures the programs of tests/programs/mpi."""

import functools
import tempfile
from collections import Counter
from pathlib import Path

from harness import PROGRAMS, run
from launchers import LAUNCHERS, job, measuring
from running import query

SOURCES = PROGRAMS / "mpi"
COMPILERS = {".c": "mpicc", ".cpp": "mpicxx", ".F90": "mpifort"}

_binaries = tempfile.TemporaryDirectory(prefix="fathom-mpi-")


@functools.cache
def mpi_program(mpi, source, *flags):
    path, folder = SOURCES / source, Path(tempfile.mkdtemp(dir=_binaries.name))
    compiler = f"{COMPILERS[path.suffix]}.{mpi}"
    result = run(compiler, "-O1", "-g", path, "-o", path.stem, *flags, cwd=folder)
    assert result.returncode == 0, result.stderr
    return folder / path.stem


def launch(mpi, ranks, *program, flags=(), mode="off", form="around"):
    launcher = [*LAUNCHERS[mpi], "-n", ranks]
    return run(*job(form, launcher, measuring("-q", *flags, mode=mode), *program))


def measure_job(*arguments, **options):
    result = launch(*arguments, **options)
    assert result.returncode == 0, result.stderr
    return result


def line_of(source, text):
    (line,) = [number for number, line in enumerate((SOURCES / source).read_text().split("\n"), 1)
               if text in line]
    return line


def assert_profile_is_as_expected(ranks):
    """Compares every site and the matrix with what the ranks wrote through expect.h."""
    sites, flows = {}, Counter()
    for rank in range(ranks):
        for kind, *words in map(str.split, Path(f"expected.{rank}").read_text().splitlines()):
            if kind == "flow":
                flows[int(words[0]), int(words[1])] += int(words[2])
                continue
            key = rank, int(words[0]), words[1]
            calls, sent, received = sites.get(key, (0, 0, 0))
            sites[key] = calls + 1, sent + int(words[2]), received + int(words[3])
    found = query("SELECT rank, line, operation, sum(calls), sum(sent_bytes), sum(received_bytes)"
                  " FROM site_times WHERE class != 'startup' GROUP BY 1, 2, 3")
    assert sites and {row[:3]: row[3:] for row in found} == sites
    found = query("SELECT from_rank, to_rank, sum(bytes) FROM transfers GROUP BY 1, 2")
    assert {row[:2]: row[2] for row in found} == +flows
