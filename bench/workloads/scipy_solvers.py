"""Usage: scipy_solvers.py ROUNDS. Sparse and dense solvers, transforms and array arithmetic."""

import sys

import numpy
from scipy import fft, linalg, sparse
from scipy.sparse.linalg import cg

SIDE = 300


def main(rounds: int) -> None:
    line = sparse.diags([-1.0, 2.0, -1.0], [-1, 0, 1], shape=(SIDE, SIDE))
    laplacian = sparse.kronsum(line, line).tocsr()
    field = numpy.random.default_rng(1).random((SIDE, SIDE))
    total = 0.0
    for _ in range(rounds):
        total += cg(laplacian, field.ravel(), maxiter=50, atol=0)[0].sum()
        total += linalg.svd(field)[1][0]
        total += numpy.abs(fft.fft2(numpy.exp(-field) * numpy.sin(field))).sum()
    print(total)


main(int(sys.argv[1]))
