# An integral is summed point by point, in the interpreter.
# build: /usr/bin/python3
# fix: --fixed
# kinds: interpreted
import sys

import numpy as np

POINTS, PIECE = 10_000_000, 10_000


def integrate() -> float:
    total, width = 0.0, 1 / POINTS
    for i in range(POINTS):  # HERE
        x = (i + 0.5) * width  # HERE
        total += 4 / (1 + x * x)  # HERE
    return total * width


def integrate_arrays() -> float:
    total, width = 0.0, 1 / POINTS
    for start in range(0, POINTS, PIECE):
        x = (np.arange(start, start + PIECE) + 0.5) * width
        total += float(np.sum(4 / (1 + x * x)))
    return total * width


print(f"{integrate_arrays() if '--fixed' in sys.argv else integrate():.6g}")
