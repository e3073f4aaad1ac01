# A polynomial makes ten passes over arrays that no cache holds.
# build: /usr/bin/python3
# fix: --fixed
# kinds: memory_bound page_faults
import sys

import numpy as np

x = np.linspace(0, 1, 8_000_000)
y = np.empty_like(x)
piece = 16_000 if "--fixed" in sys.argv else len(x)
for step in range(20):
    for start in range(0, len(x), piece):
        t = x[start:start + piece]
        y[start:start + piece] = ((((0.1 * t + 0.2) * t + 0.3) * t + 0.4) * t + 0.5) * t + 1  # HERE
print(f"{y.sum():.6g}")
