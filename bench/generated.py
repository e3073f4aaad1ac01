"""What translation costs for code that a JIT compiler keeps in writable memory."""

import os
import statistics
from functools import partial
from pathlib import Path

from bench.estimate import geometric_mean
from bench.programs import SOURCES
from bench.results import Bench, Row
from bench.runner import OUTPUT, Cost


def python_with_pytorch(bench: Bench) -> str:
    folder = os.environ.get("FATHOM_PYTORCH")
    if not folder:
        folder = os.path.abspath("pytorch")
        bench.runner.native(["micromamba", "create", "-y", "-p", folder, "-c", "conda-forge",
                             "pytorch-cpu", "libblas=*=*openblas"])
    return f"{folder}/bin/python"


def warm_cost(bench: Bench, command: list[str], is_measured: bool) -> Cost:
    whole = bench.runner.measured(command) if is_measured else bench.runner.native(command)
    return Cost(whole.wall, float(Path(OUTPUT).read_text().split()[-1]))


def convolution(bench: Bench) -> Row:
    command = [python_with_pytorch(bench), str(SOURCES / "convolution.py")]
    native, measured = bench.rounds(partial(warm_cost, bench, command, False),
                                    partial(warm_cost, bench, command, True))
    return Row("PyTorch's warm convolution",
               geometric_mean([after.cpu / before.cpu for before, after in zip(native, measured)]),
               1.15, native=f"{statistics.fmean(run.cpu for run in native):.2f} s")
