import numba
import numpy


@numba.njit(fastmath=True)
def triad(a, b, turns):
    for _ in range(turns):
        for i in range(a.size):
            a[i] = a[i] * 0.5 + b[i]  # adds


@numba.njit
def divide(steps):
    total = 1.0
    for _ in range(steps):
        total = 1.0 / (total + 1.0)  # divides
    return total


triad(numpy.ones(2048), numpy.ones(2048), 200_000)
print(divide(10**8))
