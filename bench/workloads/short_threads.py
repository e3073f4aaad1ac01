"""Starts and joins threads with NumPy loaded, and prints the CPU seconds that each took."""

import threading
import time

import numpy


def start_and_join(count: int) -> None:
    for _ in range(count):
        thread = threading.Thread(target=int)
        thread.start()
        thread.join()


numpy.ones(10).sum()
start_and_join(50)
before = time.process_time()
start_and_join(2000)
print(f"result {(time.process_time() - before) / 2000:.9f}")
