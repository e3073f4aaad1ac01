"""Makes runs at the same time on one CPU.

A virtual machine's speed changes by tens of percent from second to second, with what its neighbours
do. Runs that take turns on one CPU every few milliseconds meet the same changes.
"""

import multiprocessing
import os
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from bench.runner import Cost, adopt_orphans


def in_own_folder(run: Callable[[], Cost], folder: str, cpu: int) -> Cost:
    os.chdir(folder)
    os.sched_setaffinity(0, {cpu})
    adopt_orphans()
    return run()


def side_by_side(*runs: Callable[[], Cost]) -> list[Cost]:
    """Each run gets a copy of the present folder."""
    cpu = max(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory(prefix="fathom-bench-") as copies:
        folders = [shutil.copytree(".", f"{copies}/{number}") for number in range(len(runs))]
        with ProcessPoolExecutor(len(runs), multiprocessing.get_context("fork")) as workers:
            return list(workers.map(in_own_folder, runs, folders, [cpu] * len(runs)))
