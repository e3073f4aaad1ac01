"""Each function has one cause of slowness, but the last, which has none. It runs those that its
arguments name, each for as many seconds as the first one says."""

import sys
import time

import numpy as np

grid = np.ones((2000, 2000))
total = np.zeros(2000)


def interpreted(s=0.0):
    for _ in range(20_000):
        s = s * 0.5 + 1.25 * s - s / 3  # interpreted


def tiny(x=np.ones(8)):
    for _ in range(1000):
        x = np.sqrt(x * 0.5 + 1)  # tiny


def temporaries(x=np.ones(4_500_000)):
    return x * 2.0 + x * x  # temporaries


def strided():
    for i in range(0, 2000, 9):
        np.add(total, grid[:, i], out=total)  # strided


def sorting(values=[i * 7919 % 100_003 for i in range(100_000)]):
    return sorted(values)  # sorting


for function, calls in (interpreted, 10), (tiny, 10), (temporaries, 1), (strided, 8), (sorting, 1):
    end = time.thread_time() + float(sys.argv[1]) * (function.__name__ in sys.argv)
    while time.thread_time() < end:
        for _ in range(calls):
            function()
