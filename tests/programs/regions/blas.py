"""Calls of OpenBLAS of each kind: those whose jobs take arguments in the old way, those that are
handed out several times, and those that are not waited for at once."""

import json

import fathom
import numpy as np

square, long = np.full((400, 400), 0.5), np.full(200_000, 0.5)
regular = square + np.eye(400)
tall = np.full((60_000, 16), 0.5)
calls = dict(
    gemm=lambda: square @ regular,
    complex_gemm=lambda: square.astype(complex) @ regular.astype(complex),
    gemv=lambda: square @ square[0],
    dot=lambda: long @ long,
    solve=lambda: np.linalg.solve(regular, square[0]),
    tall_gemm=lambda: tall @ square[:16, :16],
)
results = {}
for label, call in calls.items():
    (before,) = fathom.read("flops")
    with fathom.region(label):
        value = call()
    (after,) = fathom.read("flops")
    results[label] = dict(read=(after or 0) - (before or 0), value=float(np.abs(value).max()))
print(json.dumps(results))
