"""Spends half a second in the library that its argument names, and prints the FLOPs done there."""

import ctypes
import sys
import time

library = ctypes.CDLL(sys.argv[1])
flops, start = 0, time.thread_time()
while time.thread_time() < start + 0.5:
    library.short_loops(2000)  # call
    flops += 2000 * 8000
print(flops)
