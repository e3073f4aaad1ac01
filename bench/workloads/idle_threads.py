"""Usage: idle_threads.py COUNT. Threads use NumPy once and then wait; it ends a second later."""

import sys
import threading
import time

import numpy


def work_and_wait() -> None:
    numpy.sort(numpy.arange(100.0) ** 2).sum()
    time.sleep(3600)


for _ in range(int(sys.argv[1])):
    threading.Thread(target=work_and_wait, daemon=True).start()
time.sleep(1)
