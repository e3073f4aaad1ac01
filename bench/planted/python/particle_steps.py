# Each particle is moved by itself, with arrays of three elements.
# build: /usr/bin/python3
# fix: --fixed
# kinds: interpreted
import sys

import numpy as np

positions = np.linspace(0, 1, 3000).reshape(1000, 3)
velocities = np.zeros((1000, 3))
for step in range(200):
    if "--fixed" in sys.argv:
        velocities -= 0.01 * positions
        positions += 0.01 * velocities
        continue
    for i in range(len(positions)):
        velocities[i] -= 0.01 * positions[i]  # HERE
        positions[i] += 0.01 * velocities[i]  # HERE
print(f"{positions.sum():.6g}")
