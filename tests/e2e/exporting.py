"""A traced job whose messages are known, for the tests of exports and the fuzzers."""

import functools
import os
import tempfile
from pathlib import Path

from harness import run
from launchers import ENVIRONMENT, LAUNCHERS, job, measuring
from marking import WITH_LIBRARY
from mpi_tools import mpi_program

RANKS = 4
ROUNDS = 5

_profiles = tempfile.TemporaryDirectory(prefix="fathom-traces-")


def exchange_program():
    return mpi_program("openmpi", "../export/exchange.c", *WITH_LIBRARY)


@functools.cache
def traced_exchange(*arguments):
    folder = Path(tempfile.mkdtemp(dir=_profiles.name))
    launcher = [*LAUNCHERS["openmpi"], "-n", RANKS]
    command = job("around", launcher, measuring("-q", "--trace", mode="off"), exchange_program())
    result = run(*command, *arguments or [ROUNDS], cwd=folder, env=os.environ | ENVIRONMENT)
    assert result.returncode == 0 or "kill" in arguments, result.stderr
    return folder / "run.fathom"
