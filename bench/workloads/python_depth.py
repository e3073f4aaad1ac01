"""Usage: python_depth.py DEPTH TURNS. A loop below so many frames. Each has a function and a file
of its own, and their objects lie far apart, which makes them the dearest to read."""

import sys
from collections.abc import Callable
from typing import Any


def loop(turns: int) -> float:
    total = 0.0
    for turn in range(turns):
        total = total * 0.5 + turn
    return total


def main(depth: int, turns: int) -> None:
    inner: Callable[[int], float] = loop
    between = []
    for level in range(depth):
        scope: dict[str, Any] = {"inner": inner}
        source = f"def level_{level}(turns):\n" + " turns += 0\n" * 10 + " return inner(turns)"
        exec(compile(source, f"<package.module_{level}>", "exec"), scope)
        inner = scope[f"level_{level}"]
        between.append([bytes(size) for size in range(8, 512, 8) for _ in range(8)])
    print(inner(turns))


main(int(sys.argv[1]), int(sys.argv[2]))
