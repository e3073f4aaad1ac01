"""What translation costs for runtimes that generate code, and for Python's libraries once warm."""

import os
from functools import partial
from pathlib import Path

from bench.programs import SOURCES, Program
from bench.results import VALGRIND, Bench, Row, ratio_row
from bench.runner import OUTPUT, Cost, Runner


def java(runner: Runner, rounds: int) -> list[str]:
    if not Path("Mixed.class").exists():
        runner.native(["javac", "-d", ".", str(SOURCES / "Mixed.java")])
    return ["java", "-cp", ".", "Mixed", str(rounds)]


JAVA = Program(java, 100)
NODE = Program(lambda _, rounds: ["node", str(SOURCES / "mixed.js"), str(rounds)], 100)


def python_with_libraries(runner: Runner) -> str:
    # Outside the present folder, which is copied for each run.
    folder = Path(os.environ.get("FATHOM_PYTORCH") or runner.fathom.parents[1] / "bench-python")
    if not folder.exists():
        runner.native(["micromamba", "create", "-y", "-p", str(folder), "-c", "conda-forge",
                       "pytorch-cpu", "scipy", "jax", "jaxlib=*=cpu*", "libblas=*=*openblas"])
    return str(folder / "bin/python")


def warm_cost(runner: Runner, command: list[str], is_measured: bool) -> Cost:
    whole = runner.measured(command) if is_measured else runner.native(command)
    return Cost(whole.wall, float(Path(OUTPUT).read_text().split()[-1]), whole.tool_cpu)


def warm(title: str, work: str, limit: float, bench: Bench) -> Row:
    """The runs take turns: side by side, the native one would be over before the other is warm."""
    command = [python_with_libraries(bench.runner), str(SOURCES / "warm.py"), work]
    native, measured = bench.rounds(partial(warm_cost, bench.runner, command, False),
                                    partial(warm_cost, bench.runner, command, True))
    valgrind = ""
    if bench.with_valgrind:
        translated = warm_cost(bench.runner, [*VALGRIND, *command], False)
        valgrind = f"{translated.cpu / native[0].cpu:.1f}"
    return ratio_row(title, native, measured, limit, valgrind)
