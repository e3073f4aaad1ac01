"""Lines with known FLOPs. It prints each one's function, FLOPs and CPU time. An argument scales
their lengths."""

import sys
import time

import numpy as np

SECONDS = float(sys.argv[1])


def product(a=np.full((200, 200), 0.5)):
    a @ a  # product
    return 2 * 200 ** 3


def other_product(a=np.full((120, 120), 0.5)):
    a @ a  # other_product
    return 2 * 120 ** 3


def interpreted(s=0.0):
    for _ in range(20_000):
        s = s * 0.5 + 1.25  # interpreted
    return 2 * 20_000


def integers(n=0):
    for _ in range(20_000):
        n = n * 3 & 255  # integers
    return 0


def elements(x=np.full(100_000, 1.5), y=np.empty(100_000)):
    np.multiply(x, x, out=y)  # elements
    return 100_000


# A thread that reads its clock often may be preempted before each tick, and get no sample.
for function, share, calls in ((product, 1.5, 40), (other_product, 1.25, 150), (interpreted, 2, 15),
                               (integers, 0.5, 15), (elements, 1, 300)):
    flops, start = 0, time.thread_time()
    while time.thread_time() < start + share * SECONDS:
        flops += sum(function() for _ in range(calls))
    print(function.__name__, flops, time.thread_time() - start)
