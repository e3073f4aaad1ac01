# The columns of a matrix that is stored by rows are taken one by one.
# build: /usr/bin/python3
# fix: --fixed
# kinds: strided_access
import sys

import numpy as np

matrix = np.full((6000, 2000), 0.5, order="F" if "--fixed" in sys.argv else "C")
squares = np.empty(6000)
total = 0.0
for sweep in range(12):
    for j in range(matrix.shape[1]):
        np.square(matrix[:, j], out=squares)  # HERE
        total += squares[j]
print(f"{total:.6g}")
