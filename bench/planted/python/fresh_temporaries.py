# An expression maps, faults in and unmaps arrays of 40 MB at each step.
# build: /usr/bin/python3
# fix: --fixed
# kinds: page_faults memory_bound
import sys

import numpy as np

u = np.linspace(0, 1, 5_000_000)
flux = np.empty_like(u)
total = 0.0
for step in range(40):
    if "--fixed" in sys.argv:
        np.multiply(u, 0.5, out=flux)
        flux += 0.1
        flux *= u
    else:
        flux = 0.5 * u * u + 0.1 * u  # HERE
    total += flux[-step]
print(f"{total:.6g}")
